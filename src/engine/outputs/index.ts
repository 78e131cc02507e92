import { check, formatPath } from '../../contract/parse.ts'
import type { PlanNode } from '../../contract/plan-node.ts'
import type { OutputName } from '../../contract/topology.ts'
import { clip, hasVisibleText } from '../../util/text.ts'
import type { JsonSchema, ModelRequest } from '../provider.ts'
import {
  type Expectation,
  type OutputContract,
  type ParsedReply,
  type ReplyContext,
  schemaOf,
} from './contract.ts'
import { critique } from './critique.ts'
import { evidence } from './evidence.ts'
import { conform } from './json/conform.ts'
import { findJson } from './json/find.ts'
import { revision } from './revision.ts'
import { scores } from './scores.ts'
import { partThought } from './thought.ts'
import { isToolCallText } from './tool-text.ts'
import { readUserSchema } from './user-schema.ts'
import { vote } from './vote.ts'

const STRUCTURED: Record<Exclude<OutputName, 'text'>, OutputContract<unknown>> = {
  vote,
  scores,
  critique,
  revision,
  evidence,
}

/** What a reply says, with the thinking that was dropped from it and the `answer` that was left. */
export type Reading = ParsedReply & { thought: string; answer: string }

/** A node's output contract, bound to what that node was shown. */
export interface Output {
  /** What the prompt closes with. */
  asks: string[]
  format: ModelRequest['format']
  read(reply: string, context: ReplyContext): Reading
}

type ReadAnswer = (answer: string, context: ReplyContext) => ParsedReply

/** Puts the steps that every contract shares before `readAnswer`. */
function reader(readAnswer: ReadAnswer, keepsAskedTags: boolean): Output['read'] {
  function judge(answer: string, thought: string, context: ReplyContext): ParsedReply {
    if (!hasVisibleText(answer))
      return { fault: thought ? 'It held thinking and no answer.' : 'It held no visible text.' }
    if (!isToolCallText(answer, context)) return readAnswer(answer, context)
    const remedy =
      context.tools.length > 0
        ? 'Make a real tool call, or answer without one.'
        : 'There is no tool to call now, so answer without one.'
    return { fault: `It was a tool call written as text, which runs nothing. ${remedy}` }
  }
  return (reply, context) => {
    const instructions = keepsAskedTags ? context.instructions : ''
    const { thought, answer } = partThought(reply, { ...context, instructions })
    return { ...judge(answer, thought, context), thought, answer }
  }
}

/** What a reply says in fields that its contract does not have, such as `"verdict": "reject"`. */
function asidesOf(value: unknown, keys: string[]): string[] {
  return Object.entries(Object(value))
    .filter(([key, said]) => !keys.includes(key.toLowerCase()) && typeof said !== 'object')
    .map(([key, said]) => `${key}: ${said}`)
}

function structured(
  contract: OutputContract<unknown>,
  { name, schema }: { name: string; schema: JsonSchema },
  expected: Expectation,
): ReadAnswer {
  return (answer, context) => {
    const keys = Object.keys(contract.shape.shape)
    const found = findJson(answer, keys, context.prompt)
    if ('fault' in found) return found
    const { value, issues } = check(contract.shape, conform(found.value, schema, name))
    if (!issues) {
      const prose = [found.prose, ...asidesOf(found.value, keys)].join('\n')
      return contract.accept(value, { ...expected, ...context, prose })
    }
    const faults = issues.map(
      ({ path, message }) => `${formatPath(path) || 'The reply'}: ${message}`,
    )
    return { fault: clip(faults.join(' '), 1000) }
  }
}

/** Whether the node's schema lists what only it is shown, such as its candidates. */
export function hasOwnSchema({ contract }: Pick<PlanNode, 'contract'>): boolean {
  return contract !== 'text' && contract !== 'schema' && STRUCTURED[contract].roster !== undefined
}

export function outputOf(
  { contract: name, schema = {} }: Pick<PlanNode, 'contract' | 'schema'>,
  expected: Expectation,
): Output {
  if (name === 'text')
    return { asks: [], format: null, read: reader((output) => ({ output, data: null }), true) }
  if (name === 'schema') {
    const asks = [
      `# Your reply\nReply with one JSON value that fits this JSON Schema, and nothing else. Do not repeat the schema.\n${JSON.stringify(schema)}`,
    ]
    const read = reader((answer, context) => readUserSchema(schema, answer, context), false)
    return { asks, format: { name, schema }, read }
  }
  const contract = STRUCTURED[name]
  const format = { name, schema: schemaOf(contract, expected) }
  return {
    asks: [`# Your reply\nReply with one JSON object, and nothing else: ${contract.ask(expected)}`],
    format,
    read: reader(structured(contract, format, expected), false),
  }
}
