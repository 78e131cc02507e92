import { setTimeout as sleep } from 'node:timers/promises'
import type { Call, Reply } from '../support/provider.ts'
import type { Dice } from './dice.ts'

export const FAULTY_SHARE = 0.2
export const TIMEOUT_MS = 3000

const STREAM = { 'content-type': 'text/event-stream' }

/** Each is billed in full unless it was turned away with a status. */
const FAULTS: Record<string, (call: Call) => Reply> = {
  '429': () => ({ status: 429, headers: { 'retry-after': '1' } }),
  '5xx': () => ({ status: 503 }),
  // Longer than a node's timeout. Ultra's nodes have ten minutes, and see the connection drop.
  hang: () => ({ raw: (response) => sleep(TIMEOUT_MS + 1000).then(() => response.destroy()) }),
  cut: () => ({ finish: null }),
  'bad JSON': ({ format }) =>
    format
      ? { text: '{"reason": "It stops he' }
      : { raw: (response) => response.writeHead(200, STREAM).end('data: {"choices": [\n\n') },
}

/** The provider's own account of one flight, which the engine's is held against. */
export interface Bill {
  usd: number
  faults: string[]
}

/** A provider that is slow, costly and flaky. Its prices are those of `providersAt`. */
export function flakyScript({ roll, pick }: Dice, flight: number, bill: Bill) {
  return (call: Call): Reply => {
    const { body, model, nth } = call
    const name = [flight, model, nth]
    const usage = {
      input: Math.ceil(JSON.stringify(body.messages).length / 4),
      output: Math.ceil((body.max_tokens ?? 2000) * Math.min(1, 1.3 * roll('length', name))),
    }
    const fault = roll('faulty', name) < FAULTY_SHARE && pick(Object.keys(FAULTS), 'fault', name)
    const usesTool = body.tools && body.messages.length === 1
    const sound = usesTool ? { toolCalls: [{ name: 'run_js', arguments: { code: '6 * 7' } }] } : {}
    const reply: Reply = fault ? FAULTS[fault](call) : sound
    if (fault) bill.faults.push(fault)
    if (!reply.status) bill.usd += (usage.input + 2 * usage.output) / 1e6
    return { usage, hold: sleep(400 * roll('time', name)), ...reply }
  }
}
