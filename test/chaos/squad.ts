import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import { isPassing } from '../../src/client/http.ts'
import type { FlightClient } from '../../src/client/index.ts'
import type { Dice } from '../support/dice.ts'
import type { MockProvider, Scene } from '../support/provider.ts'
import { type Bill, flakyScript, newBill } from './faults.ts'
import { type FrontDoor, providerName, WIRES } from './providers.ts'
import { SOURCES, saveShapes } from './shapes.ts'

/** A key that launches. `usd` is its cap. */
export interface Payer {
  client: FlightClient
  usd?: number | null
}

/** One acknowledged flight, with all that was seen of it from outside the engine. */
export interface Launched extends Scene {
  id: string
  payer: Payer
  budgetUsd?: number
  /** By a dry run of its shape. */
  mostCalls: number
  bill: Bill
}

const CALLERS = 4
const PAUSE_MS = 300

/** Asks again for as long as the engine is away, as a caller would. */
export async function persist<T>(request: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await request()
    } catch (error) {
      if (!isPassing(error)) throw error
      await sleep(100)
    }
  }
}

/** Ignores the refusal that says that it is too late, or that an earlier try got through. */
function unlessTooLate(error) {
  if (error.status !== 409) throw error
}

/** Ignores the refusal of a launch for which nothing is left. */
export function unlessCapped(error) {
  if (error.code !== 'cap_reached') throw error
}

/** Launches mixed flights and decides their gates. It never polls a flight, which would wake it. */
export async function startSquad(
  client: FlightClient,
  provider: MockProvider,
  door: FrontDoor,
  dice: Dice,
  payers: Payer[],
) {
  const shapes = await saveShapes(client)
  const launches: Launched[] = []
  let numbered = 0

  async function launch(number: number) {
    const bill = newBill()
    const payer = dice.pick(payers, 'payer', number)
    const scene = provider.scene(flakyScript(dice, door, number, bill))
    const { id: shape, seats: names, mostCalls } = dice.pick(shapes, 'shape', number)
    const host = providerName(dice.pick(WIRES, 'wire', number))
    const budgetUsd = dice.pick(
      [undefined, undefined, undefined, 0.07, 0.15, 0.4],
      'budget',
      number,
    )
    const seats = Object.fromEntries(names.map((name) => [name, `${host}/${name}`]))
    const request = { task: scene.task, seats, sources: SOURCES, budgetUsd }
    const once = { idempotencyKey: `flight-${number}` }
    const flight = await persist(() =>
      shape === 'ultra'
        ? payer.client.ultra(request, once)
        : payer.client.launch({ ...request, topologyId: shape }, once),
    ).catch(unlessCapped)
    if (!flight) return
    const { id } = flight
    launches.push({ ...scene, id, payer, budgetUsd, mostCalls, bill })
    if (dice.roll('cancel', number) < 0.03)
      await persist(() => client.cancel(id)).catch(unlessTooLate)
  }

  async function launchMany(count: number, pauseMs: number, callers = CALLERS) {
    const numbers = Array.from({ length: count }, () => numbered++)
    await pLimit(callers).map(numbers, async (number) => {
      await launch(number)
      await sleep(2 * pauseMs * dice.roll('pause', number))
    })
  }

  return {
    launches,
    launchAtEase: (count: number) => launchMany(count, PAUSE_MS),
    launchAtOnce: (count: number) => launchMany(count, 0),
    burst: (count: number) => launchMany(count, 0, count),
    get refused() {
      return numbered - launches.length
    },
    async count(status: string, cursor?: string): Promise<number> {
      const page = await persist(() => client.flights({ status, cursor, limit: 200 }))
      return page.items.length + (page.nextCursor ? await this.count(status, page.nextCursor) : 0)
    },
    async decideGates() {
      for (const { flightId, nodeId } of (await persist(() => client.waits())).items) {
        const vote = dice.pick(['approve', 'reject'], 'vote', flightId, nodeId)
        const ballot = { nodeId, vote, reason: 'So.' }
        await persist(() => client.decide(flightId, ballot)).catch(unlessTooLate)
      }
    },
  }
}

export type Squad = Awaited<ReturnType<typeof startSquad>>
