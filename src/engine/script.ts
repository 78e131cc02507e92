import { formatBytes, LIMITS } from '../contract/limits.ts'
import type { NodeResult } from '../contract/node.ts'
import type { ScriptNode } from '../contract/plan-node.ts'
import { byteLength, clip, hasVisibleText } from '../util/text.ts'
import type { Brief } from './brief.ts'
import { earlierFor } from './earlier.ts'
import type { EngineHost, ScriptEnding } from './host.ts'
import type { ParsedReply } from './outputs/contract.ts'
import { outputOf } from './outputs/index.ts'
import { parseValid } from './outputs/json/parse.ts'
import { readUserValue } from './outputs/user-schema.ts'
import { ballotText } from './outputs/vote.ts'
import { done, failed, skipped } from './results.ts'

function readBallot({ type, text }: ScriptEnding): ParsedReply {
  const isReason = type === 'string' && hasVisibleText(text)
  if (type !== 'boolean' && !isReason)
    return { fault: 'A voter gives true, false, or a string with its reason to reject.' }
  const vote = !isReason && text === 'true' ? 'approve' : 'reject'
  const data = { reason: isReason ? text : `The script gave ${text}.`, vote } as const
  return { output: ballotText(data), data }
}

function read(host: EngineHost, node: ScriptNode, brief: Brief, ending: ScriptEnding): ParsedReply {
  const { type, text } = ending
  if (type === 'undefined') return { fault: 'Its last expression gave nothing.' }
  if (node.contract === 'vote') return readBallot(ending)
  const isText = type === 'string'
  const parsed = isText ? { value: text } : (parseValid(text) ?? { fault: 'It is not JSON.' })
  if ('fault' in parsed) return parsed
  if (node.schema) return readUserValue(node.schema, parsed.value)
  if (!hasVisibleText(text)) return { fault: 'It held no visible text.' }
  if (node.contract === 'text') return { output: text, data: isText ? null : parsed.value }
  const context = { instructions: '', prompt: () => '', tools: [], isAgent: true }
  const output = outputOf(node, { ...brief, sources: () => brief.sources, hasTools: false })
  return output.read(text, { ...context, nodes: host.flight().nodes })
}

/** What a script threw, with its own line in place of QuickJS's stack. */
export function thrown(text: string): string {
  const [message = ''] = text.split(/\n {4}at /)
  const line = /script\.js:(\d+)/.exec(text.slice(message.length))?.[1]
  const advice = message.includes('return not in a function')
    ? ' Its last expression is its reply.'
    : ''
  return `${clip(message, 2000)}${line ? ` (line ${line})` : ''}${advice}`
}

/** Runs a `js` node. It has no effects, so one that a crash cut off simply runs again. */
export async function runScript(
  host: EngineHost,
  node: ScriptNode,
  brief: Brief,
  signal: AbortSignal,
): Promise<NodeResult> {
  const { nodeId, js } = node
  const globals = {
    task: host.plan.task,
    sources: brief.sources,
    inputs: brief.received,
    earlier: earlierFor(host.plan, node),
  }
  const ending = await host.evaluate(js, globals, signal).catch((error) => {
    if (!signal.aborted) throw error
  })
  if (!ending) return skipped(signal.reason)
  if (ending.type === 'error')
    return failed('script_failed', `"${nodeId}" failed. ${thrown(ending.text)}`)
  if (byteLength(ending.text) > LIMITS.outputBytes)
    return failed(
      'too_large',
      `"${nodeId}" gave too much. An output is limited to ${formatBytes(LIMITS.outputBytes)}.`,
    )
  const reply = read(host, node, brief, ending)
  if ('fault' in reply)
    return failed('invalid', `The reply of "${nodeId}" does not fit. ${reply.fault}`)
  return done(reply.output, reply.data)
}
