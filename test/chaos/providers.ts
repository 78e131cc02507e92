import { setTimeout as sleep } from 'node:timers/promises'
import type { Reply } from '../support/provider.ts'
import { LAB_KEY } from '../support/rig.ts'

const IDLE_MS = 1500

export const REFUSALS = { outage: 'outage', slots: 'no slot', rate: 'over the rate' }

/** A provider for each wire, each with its own limits and its own way to say so. */
const PROVIDERS = {
  openai: { path: '/v1', slots: 12, perSecond: Infinity, retryAfter: false, outage: 503 },
  anthropic: { path: '', slots: Infinity, perSecond: 20, retryAfter: true, outage: 529 },
  // The engine is told a limit for this one, and it is too high.
  'openai-responses': {
    path: '/v1',
    slots: 10,
    perSecond: 40,
    retryAfter: true,
    outage: 503,
    told: 14,
  },
}
export type Wire = keyof typeof PROVIDERS
export const WIRES = Object.keys(PROVIDERS) as Wire[]

/** `PROVIDERS` for the engine. Each is named for its wire, and costs $1 and $2 a million tokens. */
export function providersVariable(url: string) {
  const entries = Object.entries(PROVIDERS).map(([api, { path, told }]) => [
    providerName(api),
    {
      api,
      baseUrl: url + path,
      apiKey: LAB_KEY,
      prices: { '*': { input: 1, output: 2 } },
      idleMs: IDLE_MS,
      maxConcurrency: told,
    },
  ])
  return JSON.stringify(Object.fromEntries(entries))
}

export const providerName = (wire: string) => `mock-${wire}`

/** What stands before a provider's models, and is shared by all flights. */
export class FrontDoor {
  readonly #open = new Map(WIRES.map((wire) => [wire, 0]))
  readonly #taken = new Map(WIRES.map((wire) => [wire, [] as number[]]))
  #isDown = false
  clockShiftMs = 0

  /** The time as the engine has it. */
  get now() {
    return Date.now() + this.clockShiftMs
  }

  get openCalls() {
    return [...this.#open.values()].reduce((sum, count) => sum + count)
  }

  /** Why this call is turned away, and how. Nothing if it is taken. */
  refusal(wire: Wire): [string, Reply] | undefined {
    const { slots, perSecond, retryAfter, outage } = PROVIDERS[wire]
    if (this.#isDown) return [REFUSALS.outage, { status: outage }]
    const lately = this.#taken.get(wire).filter((at) => at > Date.now() - 1000)
    this.#taken.set(wire, lately)
    const reply = { status: 429, headers: retryAfter ? { 'retry-after': '1' } : {} }
    if (this.#open.get(wire) >= slots) return [REFUSALS.slots, reply]
    if (lately.length >= perSecond) return [REFUSALS.rate, reply]
    lately.push(Date.now())
    return undefined
  }

  /** Fills a slot until the reply is over. */
  async occupy(wire: Wire, until: Promise<unknown>) {
    this.#open.set(wire, this.#open.get(wire) + 1)
    await until
    this.#open.set(wire, this.#open.get(wire) - 1)
  }

  /** Every provider is down for this long, and until `meanwhile` is done. */
  async outage(seconds: number, meanwhile?: () => Promise<unknown>) {
    this.#isDown = true
    await Promise.all([sleep(seconds * 1000), meanwhile?.()])
    this.#isDown = false
  }
}
