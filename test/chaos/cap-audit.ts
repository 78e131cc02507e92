import type { Engine } from '../support/engine.ts'
import type { Payers } from './payers.ts'
import { printBreaches, tally } from './report.ts'
import { persist } from './squad.ts'

/** Sums in another order differ in their last digits. */
const DUST = 1e-9

/** Holds the caps against the provider's own count, each time that all flights have ended. */
export class CapAudit {
  kills = 0
  /** For each capped key or tenant and each month: the cap that last applied, and the provider's count. */
  readonly #months = new Map<string, { capUsd: number; billedUsd: number }>()
  readonly #passed = new Set<string>()
  readonly #reserved = new Set<string>()
  readonly #overcounted = new Set<string>()

  constructor(
    readonly engine: Engine,
    readonly payers: Payers,
  ) {}

  async check() {
    const { tenants, keys, launches, scale } = this.payers
    const { client } = this.engine
    const holders = [
      ...tenants.map(({ name, usd }) => ({
        ...{ name: `tenant ${name}`, usd, read: () => client.tenant(name) },
        pays: (payer) => payer.tenant === name,
      })),
      ...keys.map(({ id, name, usd }) => ({
        ...{ name: `key ${name}`, usd, read: () => client.key(id) },
        pays: (payer) => payer.id === id,
      })),
    ]
    for (const { name, usd, read, pays } of holders) {
      const { reservedUsd, spentUsd } = await persist(read)
      if (reservedUsd > 0) this.#reserved.add(name)
      if (usd === null) continue
      const capUsd = usd * scale
      if (spentUsd > capUsd + DUST) this.#overcounted.add(name)
      const billed = new Map<string, number>()
      for (const { payer, bill } of launches)
        for (const [month, amount] of pays(payer) ? bill.usdByMonth : [])
          billed.set(`${name} in ${month}`, (billed.get(`${name} in ${month}`) ?? 0) + amount)
      for (const [period, billedUsd] of billed) {
        // A month in which nothing more was spent keeps the cap that it had.
        if (billedUsd === this.#months.get(period)?.billedUsd) continue
        this.#months.set(period, { capUsd, billedUsd })
        if (billedUsd > capUsd + DUST) this.#passed.add(period)
      }
    }
    for (const { id } of await this.engine.sql('select flight_id as id from open_spend'))
      this.#reserved.add(id)
  }

  /** Prints the run. True if it broke no promise, and met every kind of trouble that it is meant to. */
  async report(seed: string) {
    const { refused, cheapIds, callsAcrossMidnight } = this.payers
    const { sql } = this.engine
    const flights = await sql("select id, status, error_json ->> 'code' as code from flights")
    const byId = new Map(flights.map((flight) => [flight.id, flight]))
    const apart = await sql(`select tenant || ' ' || month as id from (
      select tenant, substr(day, 1, 7) as month, key_id, cost_usd as usd from usage
      union all select tenant, month, key_id, -spent_usd from spend
    ) group by tenant, month, key_id having abs(total(usd)) > ${DUST}`)
    console.log(`
Caps, seed ${seed}: ${flights.length} flights, ${refused} launches refused, ${this.kills} kills, ${callsAcrossMidnight} calls open at a month's end.
Endings. ${tally(flights.map(({ status, code }) => code ?? status))}.
`)
    for (const [period, { capUsd, billedUsd }] of [...this.#months].sort())
      console.log(`      ${period}: billed $${billedUsd.toFixed(3)} of $${capUsd}`)
    const isSound = printBreaches({
      "Caps passed, by the provider's count": [...this.#passed],
      "Caps passed, by the engine's count": [...this.#overcounted],
      'Money still reserved after the last flight': [...this.#reserved],
      'Months in which caps and usage disagree': apart.map(({ id }) => id),
      'Cheap flights under a roomy cap that did not land': cheapIds.filter(
        (id) => byId.get(id)?.status !== 'landed',
      ),
      'Flights stuck, or ended by a fault of the engine': flights.flatMap(({ id, status, code }) =>
        ['running', 'waiting'].includes(status) || code === 'internal' ? id : [],
      ),
    })
    const met = {
      'a refused launch': refused > 0,
      'a flight that a cap stopped': flights.some(({ code }) => code === 'cap_reached'),
      "a call open at a month's end": callsAcrossMidnight > 0,
    }
    const missed = Object.keys(met).filter((kind) => !met[kind])
    if (missed.length > 0) console.error(`This run shows nothing about: ${missed.join(', ')}.`)
    return isSound && missed.length === 0
  }
}
