import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/cli.ts'
import type { Dice } from '../support/dice.ts'
import type { Engine } from '../support/engine.ts'
import type { MockProvider } from '../support/provider.ts'
import { charge, newBill, tokenLimitOf } from './faults.ts'
import { type FrontDoor, providerName } from './providers.ts'
import { persist, startSquad, unlessCapped } from './squad.ts'

/**
 * Dollars a month. The keys of `shared` could together pass its cap, and `open` has none.
 * The calls of `exact` are billed all that they reserve, so one call too many shows.
 */
const CAPS = {
  shared: { tenant: 2, keys: { small: 0.5, large: 1.5, uncapped: null } },
  open: { tenant: null, keys: { alone: 1 } },
  exact: { tenant: 0.5, keys: { capped: 0.2, rest: null } },
}

/** The worst cases of a burst of 100 come to 6 times this, and their real cost to a thousandth of it. */
const ROOMY_USD = 2

const MODEL = `${providerName('anthropic')}/plain`

/** Tenants and keys with caps, and all that the provider has charged each of them. */
export async function startPayers(
  engine: Engine,
  provider: MockProvider,
  door: FrontDoor,
  diceFor: (name: string) => Dice,
) {
  const tenants = await Promise.all(
    Object.entries(CAPS).map(async ([name, { tenant, keys: caps }]) => {
      const keys = await Promise.all(
        Object.entries(caps).map(async ([key, usd]) => ({
          ...(await engine.key('fly', key, name)),
          usd,
        })),
      )
      const admin = await engine.key('admin', 'admin', name)
      const squad =
        name === 'exact'
          ? undefined
          : await startSquad(admin.client, provider, door, diceFor(name), keys)
      return { name, usd: tenant, keys, squad }
    }),
  )
  const keys = tenants.flatMap((tenant) => tenant.keys)
  const squads = tenants.flatMap(({ squad }) => squad ?? [])
  const mixedKeys = tenants.flatMap(({ squad, keys }) => (squad ? keys : []))
  const roomy = { ...(await engine.key('fly', 'roomy', 'open')), usd: ROOMY_USD }
  /** Flights of one call to a provider that behaves. */
  const plain = []
  const cheapIds: string[] = []
  let callsAcrossMidnight = 0
  let refused = 0

  async function launchPlain(payer, reply, maxOutputTokens?: number) {
    const bill = newBill()
    const { task } = provider.scene(async ({ body }) => {
      const usage = { input: 10, output: maxOutputTokens ? tokenLimitOf(body) : 5 }
      charge(bill, usage, door)
      await reply()
      return { usage }
    })
    const launch = () =>
      payer.client.launch({ task, model: MODEL, maxOutputTokens }, { idempotencyKey: task })
    const flight = await persist(launch).catch(unlessCapped)
    if (!flight) refused++
    plain.push({ payer, bill })
    return flight && { id: flight.id, bill }
  }

  return {
    tenants,
    keys: [...keys, roomy],
    cheapIds,
    get callsAcrossMidnight() {
      return callsAcrossMidnight
    },
    get launches() {
      return [...squads.flatMap(({ launches }) => launches), ...plain]
    },
    /** What `CAPS` are multiplied by at present. */
    scale: 1,
    async setCaps(scale: number) {
      this.scale = scale
      const scaled = (usd) => ({ monthlyBudgetUsd: usd && usd * scale })
      for (const { name, usd } of tenants)
        await persist(() => engine.client.putTenant(name, scaled(usd)))
      for (const { id, usd } of this.keys)
        await persist(() => engine.client.updateKey(id, scaled(usd)))
    },
    /** This many mixed flights at once, and half as many again from `exact`. */
    burst: (count: number) =>
      Promise.all(
        tenants.map(({ squad, keys: own }) => {
          const share = Math.round((count * own.length) / mixedKeys.length)
          const exact = (_, at: number) =>
            launchPlain(own[at % own.length], () => sleep(200), 10_000)
          return squad ? squad.burst(share) : Promise.all(Array.from({ length: share }, exact))
        }),
      ),
    get refused() {
      return squads.reduce((sum, squad) => sum + squad.refused, refused)
    },
    async cheapBurst(count: number) {
      const flights = await Promise.all(
        Array.from({ length: count }, () => launchPlain(roomy, () => sleep(50))),
      )
      cheapIds.push(...flights.map((flight) => flight?.id ?? 'refused'))
    },
    /** Opens a call with each key that is answered only after `time`. */
    async holdCallsUntil(time: number) {
      const reply = async () => {
        if (door.now < time) callsAcrossMidnight++
        await sleep(time + 500 - door.now)
      }
      const flights = await Promise.all(keys.map((key) => launchPlain(key, reply, 50_000)))
      await until(
        () => door.now > time || flights.every((flight) => !flight || flight.bill.usd > 0),
      )
    },
    decideGates: () => Promise.all(squads.map((squad) => squad.decideGates())),
  }
}

export type Payers = Awaited<ReturnType<typeof startPayers>>
