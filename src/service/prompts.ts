import type { Flight } from '../contract/flight.ts'
import type { Attempt, FlightNode } from '../contract/node.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import { type AttemptPrompt, type PromptMessage, PromptQuery } from '../contract/prompt.ts'
import type { Message } from '../engine/provider.ts'
import { promptRebuilder } from '../engine/rebuild-prompt.ts'
import { findNode } from '../flight-log/node-index.ts'
import { formatOn } from '../providers/format.ts'
import { historyOf } from '../providers/history.ts'
import { findFlight } from '../store/flights.ts'
import { withPlan } from '../store/sources.ts'
import { upgrade } from '../topology/upgrade.ts'
import type { FlightRef } from '../util/ids.ts'
import { quote, suggest } from '../util/suggest.ts'
import { allow, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { loggedPlan, unpack, viewFlight } from './flights.ts'

/** The node in the flight that made its calls, which is an earlier one if a fork reused it. */
async function findCaller(
  deps: Deps,
  ref: FlightRef,
  nodeId: string,
): Promise<{ flight: Flight; node: FlightNode }> {
  const flight = await unpack(viewFlight(deps, ref, { wait: 0 }))
  const node = findNode(flight, nodeId)
  if (!node) {
    const ids = flight.nodes.map((one) => one.nodeId)
    throw new Problem(
      'not_found',
      `The flight has no node ${quote(nodeId)}. ${suggest(nodeId, ids)}`,
    )
  }
  if (node.actor !== 'model' && node.actor !== 'agent')
    throw new Problem('not_found', `${quote(nodeId)} is a ${node.actor}, which is sent no prompt.`)
  if (!node.reusedFrom) return { flight, node }
  const origin = { ...ref, id: node.reusedFrom }
  if (await findFlight(deps.db, origin)) return findCaller(deps, origin, nodeId)
  throw new Problem(
    'not_found',
    `${quote(nodeId)} was reused from ${origin.id}, which has been deleted, and its prompts with it.`,
  )
}

function caveatOf({ prompt }: Attempt): string {
  return prompt
    ? "This is not what was sent: it is rebuilt from the flight's log, and does not match the fingerprint of the call. The engine's wording has changed since, or the tools could not be kept as they were."
    : "This may not be what was sent: an earlier version of the engine made the call, and worded its prompts differently. It has that flight's task, sources and inputs in today's wording, and no tools."
}

function withoutEcho(message: Message): PromptMessage {
  if (message.role !== 'assistant') return message
  const { role, text, toolCalls } = message
  return { role, text, toolCalls }
}

export async function getPrompt(
  deps: Deps,
  principal: Principal,
  id: string,
  query: unknown,
): Promise<AttemptPrompt> {
  allow(principal, 'read')
  const { tenant } = principal
  const { node: nodeId, attempt: asked } = parse(PromptQuery, query)
  const { flight, node } = await findCaller(deps, { tenant, id }, nodeId)
  const attempts = node.attempts.length
  const number = asked ?? attempts
  const attempt = node.attempts[number - 1]
  if (!attempt) {
    const made = attempts === 0 ? 'no call' : `only ${attempts} attempt${attempts > 1 ? 's' : ''}`
    throw new Problem('not_found', `${quote(nodeId)} has made ${made}.`)
  }
  const logged = await loggedPlan(deps, { tenant, id: flight.id })
  return withPlan(deps, logged, (plan) => {
    const rebuild = promptRebuilder(upgrade(plan), flight, formatOn)
    const { isExact, system, prompt, history, tools, mustAnswer, format } = rebuild(
      node,
      number - 1,
    )
    const first: Message = { role: 'user', text: prompt.pieces().join('') }
    return {
      flightId: flight.id,
      nodeId,
      attempt: number,
      attempts,
      model: attempt.model,
      exact: isExact,
      caveat: isExact ? null : caveatOf(attempt),
      system,
      messages: historyOf({ messages: () => [first, ...history] }).map(withoutEcho),
      tools,
      mustAnswer,
      schema: format?.schema ?? null,
    }
  })
}
