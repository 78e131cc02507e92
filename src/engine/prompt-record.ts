import type { Flight } from '../contract/flight.ts'
import type { PromptRecord, ToolSpec } from '../contract/node.ts'
import type { Plan } from '../contract/plan.ts'
import { fingerprint } from '../util/fingerprint.ts'
import { flatten } from './conversation.ts'
import type { EngineHost } from './host.ts'
import type { Prompt } from './prompt.ts'
import type { Message, ModelRequest } from './provider.ts'

// No prompt is stored. `rebuild-prompt.ts` makes it again from the log, and each attempt records the
// little that the log would not tell, with a fingerprint that shows whether the result is the same.

/** All that a model reads in one attempt. */
export interface Sent extends Pick<ModelRequest, 'system' | 'format' | 'tools' | 'mustAnswer'> {
  prompt: Pick<Prompt, 'pieces'>
  history: Message[]
}

/** In characters. An MCP server may describe its tools afresh to each of a thousand items. */
const MOST_TOOL_TEXT = 1024 * 1024

/** An agent reads one text, which has the instructions and the earlier turns in it. */
export function sentToAgent(
  instructions: string | null,
  prompt: Pick<Prompt, 'text'>,
  history: Message[],
): Sent {
  const text = flatten(instructions, [{ role: 'user', text: prompt.text() }, ...history])
  const nothing = { system: null, format: null, tools: [], mustAnswer: false, history: [] }
  return { ...nothing, prompt: { pieces: () => [text] } }
}

const sourceTexts = new WeakMap<Plan['sources'], Set<string>>()

/** A source is stored as it was sent, so only its length is fingerprinted, and not megabytes of text. */
export function fingerprintOf({ sources }: Pick<Plan, 'sources'>, sent: Sent): string {
  const stored = sourceTexts.get(sources) ?? new Set(sources.map(({ text }) => text))
  sourceTexts.set(sources, stored)
  const { system, prompt, history, format, tools, mustAnswer } = sent
  return fingerprint([
    JSON.stringify([system, history, format?.schema, tools, mustAnswer]),
    ...prompt.pieces().map((piece) => (stored.has(piece) ? `\0${piece.length}\0` : piece)),
  ])
}

/** Each set of tools that the flight has offered, by its fingerprint. */
export function toolsetsOf({ nodes }: Flight): Map<string, ToolSpec[]> {
  const records = nodes.flatMap(({ attempts }) => attempts.flatMap(({ prompt }) => prompt ?? []))
  return new Map(
    records.flatMap(({ toolset, tools }) => (toolset && tools ? [[toolset, tools]] : [])),
  )
}

/** One for each flight. `schemaFor` is the wire on which `sent.format` is enforced. */
export function promptRecorder(host: EngineHost): (sent: Sent, schemaFor?: string) => PromptRecord {
  const earlier = toolsetsOf(host.flight())
  const known = new Set(earlier.keys())
  let room = MOST_TOOL_TEXT - JSON.stringify([...earlier.values()]).length

  function toolFields(tools: ToolSpec[]): Pick<PromptRecord, 'toolset' | 'tools'> {
    const text = JSON.stringify(tools)
    const toolset = fingerprint([text])
    if (known.has(toolset) || text.length > room) return { toolset }
    known.add(toolset)
    room -= text.length
    // A server may write its own key into what it says of a tool.
    const redact = (_: string, value: unknown): unknown =>
      typeof value === 'string' ? host.redactKeys(value) : value
    return { toolset, tools: JSON.parse(text, redact) }
  }

  return (sent, schemaFor) => ({
    fingerprint: fingerprintOf(host.plan, sent),
    ...(sent.format && { schemaFor }),
    ...(sent.mustAnswer && { mustAnswer: true }),
    ...(sent.tools.length > 0 && toolFields(sent.tools)),
  })
}
