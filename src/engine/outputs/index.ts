import { check, formatPath } from '../../contract/parse.ts'
import { clip } from '../../contract/text.ts'
import type { OutputName } from '../../contract/topology.ts'
import type { ModelRequest } from '../provider.ts'
import { type Expectation, type OutputContract, type Reading, schemaOf } from './contract.ts'
import { critique } from './critique.ts'
import { evidence } from './evidence.ts'
import { jsonIn, withoutThought } from './extract.ts'
import { revision } from './revision.ts'
import { scores } from './scores.ts'
import { vote } from './vote.ts'

const STRUCTURED: Record<Exclude<OutputName, 'text'>, OutputContract<unknown>> = {
  vote,
  scores,
  critique,
  revision,
  evidence,
}

/** A node's output contract, bound to what that node was shown. */
export interface Output {
  /** What the prompt closes with. */
  asks: string[]
  format: ModelRequest['format']
  read(reply: string): Reading
}

function readText(reply: string): Reading {
  const output = withoutThought(reply)
  return /\S/.test(output) ? { output, data: null } : { fault: 'It held thinking and no answer.' }
}

function readStructured(
  contract: OutputContract<unknown>,
  reply: string,
  expected: Expectation,
): Reading {
  const offered = jsonIn(reply)
  if (offered.length === 0) return { fault: 'It held no complete JSON object.' }
  if (offered.includes(undefined)) return { fault: 'It held JSON that does not parse.' }
  const checked = offered.map((value) => check(contract.shape, value))
  const fitting = checked.filter(({ issues }) => !issues).map(({ value }) => value)
  if (new Set(fitting.map((value) => JSON.stringify(value))).size > 1) {
    return { fault: 'It held more than one answer.' }
  }
  if (fitting.length > 0) return contract.accept(fitting[0], expected)
  const faults = checked
    .at(-1)
    ?.issues?.map(({ path, message }) => `${formatPath(path) || 'The reply'}: ${message}`)
  return { fault: clip(faults?.join(' ') ?? '', 1000) }
}

export function outputOf(name: OutputName, expected: Expectation): Output {
  if (name === 'text') return { asks: [], format: null, read: readText }
  const contract = STRUCTURED[name]
  return {
    asks: [`# Your reply\nReply with one JSON object, and nothing else: ${contract.ask(expected)}`],
    format: { name, schema: schemaOf(contract, expected) },
    read: (reply) => readStructured(contract, reply, expected),
  }
}
