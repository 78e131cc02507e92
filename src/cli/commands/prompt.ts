import type { Command } from 'commander'
import type { AttemptPrompt, PromptMessage } from '../../contract/prompt.ts'
import { connect } from '../connect.ts'
import { wholeNumber } from '../options.ts'
import { answer, note, warn } from '../terminal/print.ts'
import { line } from '../terminal/text.ts'

const part = (heading: string, text: string): string => `===== ${line(heading)}\n${text}`

function partsOf(message: PromptMessage): string[] {
  if (message.role === 'user') return [part('user', message.text)]
  if (message.role === 'tool') {
    return message.results.map(({ callId, text, isError }) =>
      part(`${isError ? 'error' : 'result'} of ${callId}`, text),
    )
  }
  const calls = (message.toolCalls ?? []).map(({ id, name, arguments: written }) =>
    part(`assistant calls ${name}, as ${id}`, written),
  )
  return [...(message.text ? [part('assistant', message.text)] : []), ...calls]
}

function describe({ system, tools, mustAnswer, schema, messages }: AttemptPrompt): string {
  const json = (value: object): string => JSON.stringify(value, null, 2)
  return [
    ...(system === null ? [] : [part('system', system)]),
    ...(tools.length > 0
      ? [part(mustAnswer ? 'tools, not to be called' : 'tools', json(tools))]
      : []),
    ...(schema ? [part('enforced schema', json(schema))] : []),
    ...messages.flatMap(partsOf),
  ].join('\n\n')
}

export function addPrompt(program: Command): void {
  program
    .command('prompt <id> <node>')
    .description('print what a node of a flight was sent')
    .option('--attempt <number>', 'which one, from 1 (default: the last)', wholeNumber(1, 9999))
    .action(async (id: string, node: string, { attempt }: { attempt?: number }) => {
      const prompt = await (await connect()).prompt(id, { node, attempt })
      const reused = prompt.flightId === id ? '' : `, in ${prompt.flightId}`
      note(line(`Attempt ${prompt.attempt} of ${prompt.attempts}, to ${prompt.model}${reused}.`))
      if (prompt.caveat) warn(prompt.caveat)
      answer(prompt, () => describe(prompt))
    })
}
