import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/cli.ts'
import type { Dice } from '../support/dice.ts'
import type { Call, Reply } from '../support/provider.ts'
import type { FrontDoor } from './providers.ts'

export const FAULTY_SHARE = 0.15
export const TIMEOUT_MS = 4000

const STREAM = { 'content-type': 'text/event-stream' }

/** What can happen to a call that was taken. Each but the 500 is billed in full. */
export const FAULTS: Record<string, (call: Call) => Reply> = {
  '500': () => ({ status: 500 }),
  // Longer than a node's timeout. Ultra's nodes have ten minutes, and see the connection drop.
  hang: () => {
    const hold = sleep(TIMEOUT_MS + 1000)
    return { hold, raw: (response) => hold.then(() => response.destroy()) }
  },
  // Some text, and then silence for ever. Only `idleMs` gets an ultra node past it in time.
  stall: (call) => ({ hold: until(() => call.cutByEngine) }),
  cut: () => ({ finish: null }),
  'bad JSON': ({ format }) =>
    format
      ? { text: '{"reason": "It stops he' }
      : { raw: (response) => response.writeHead(200, STREAM).end('data: {"choices": [\n\n') },
}

/** Seats that do not always agree, so that rounds are flown and conditions go both ways. */
const ANSWERS: Record<string, (mark: string, isYes: boolean) => unknown> = {
  picky: (reason, isYes) => ({ reason, vote: isYes ? 'approve' : 'reject' }),
  reader: (note, isSure) => ({ note, isSure }),
}

/** The provider's own account of one flight, which the engine's is held against. */
export interface Bill {
  usd: number
  /** By the UTC month in which each call came. */
  usdByMonth: Map<string, number>
  /** The calls that it did not turn away. */
  taken: number
  refusals: string[]
  faults: string[]
}

export const newBill = (): Bill => ({
  usd: 0,
  usdByMonth: new Map(),
  taken: 0,
  refusals: [],
  faults: [],
})

/** At the prices of `providersVariable`. */
export function charge(bill: Bill, { input, output }, door: FrontDoor) {
  const usd = (input + 2 * output) / 1e6
  const month = new Date(door.now).toISOString().slice(0, 7)
  bill.usd += usd
  bill.usdByMonth.set(month, (bill.usdByMonth.get(month) ?? 0) + usd)
}

export const tokenLimitOf = (body) =>
  body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens ?? 2000

/** A provider that is busy, slow, costly and flaky. */
export function flakyScript({ roll, pick }: Dice, door: FrontDoor, flight: number, bill: Bill) {
  const takenBy = new Map<string, number>()
  return (call: Call): Reply => {
    const { body, model, wire } = call
    const [why, refusal] = door.refusal(wire) ?? []
    if (refusal) {
      bill.refusals.push(why)
      return refusal
    }
    bill.taken++
    takenBy.set(model, (takenBy.get(model) ?? 0) + 1)
    const name = [flight, model, takenBy.get(model)]
    const messages = body.messages ?? body.input
    const usage = {
      input: Math.ceil(JSON.stringify(messages).length / 4),
      output: Math.ceil(tokenLimitOf(body) * Math.min(1, 1.3 * roll('length', name))),
    }
    const fault = roll('faulty', name) < FAULTY_SHARE && pick(Object.keys(FAULTS), 'fault', name)
    const usesTool = body.tools && messages.length === 1
    const sound = usesTool
      ? { toolCalls: [{ name: 'run_js', arguments: { code: '6 * 7' } }] }
      : { json: ANSWERS[model]?.(call.mark, roll('answer', name) < 0.5) }
    const reply: Reply = {
      usage,
      hold: sleep(400 * roll('time', name)),
      ...(fault ? FAULTS[fault](call) : sound),
    }
    if (fault) bill.faults.push(fault)
    if (!reply.status) charge(bill, usage, door)
    void door.occupy(wire, reply.hold)
    return reply
  }
}
