// Flies mixed flights on `flight serve` while it is stopped again and again, its disk fills and its
// providers misbehave, then checks every promise. docs/chaos.md has the method and the figures.
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { FlightClient } from '../../src/client/index.ts'
import buildTestWorker from '../support/build.ts'
import { diceFor } from '../support/dice.ts'
import { startEngine } from '../support/engine.ts'
import { listen } from '../support/listen.ts'
import { startProvider } from '../support/provider.ts'
import { audit } from './audit.ts'
import { flyUnderCaps } from './caps.ts'
import { RUNS, type World } from './disruptions.ts'
import { FrontDoor, providersVariable } from './providers.ts'
import { report } from './report.ts'
import { startServer } from './server.ts'
import { startSquad } from './squad.ts'

const { short, caps, seed } = parseArgs({
  options: {
    short: { type: 'boolean' },
    caps: { type: 'boolean' },
    seed: { type: 'string', default: '1' },
  },
}).values
const { between, disruptions, monthEnds } = short ? RUNS.short : RUNS.long
/** Flights are stuck if none has ended for this long. It is longer than two sweeps. */
const PATIENCE_MS = 150_000
/** Longer than the watchdog, which is what tidies an object that died just after filing. */
const TIDYING_MS = 20_000

await buildTestWorker()
const keptCaps = await flyUnderCaps(seed, monthEnds)
if (caps) process.exit(keptCaps ? 0 : 1)

const began = Date.now()
const provider = await startProvider()
const server = await startServer({
  PROVIDERS: providersVariable(provider.url),
  ALLOWED_HOSTS: '127.0.0.1',
})

const heardOf = new Set<string>()
let heardAt = 0
const receiver = await listen(async (request, response) => {
  const event = await json(request).catch(() => undefined)
  if (event) heardOf.add(event.data.id)
  heardAt = Date.now()
  response.end()
})
await server.client.createWebhook({ url: `${receiver.url}/`, events: ['flight.ended'] })

const door = new FrontDoor()
// One flight in three reserves each of its calls from a cap that it never comes near.
const { key, monthlyBudgetUsd: usd } = await server.client.createKey({
  scope: 'fly',
  monthlyBudgetUsd: 100_000,
})
const payers = [server, server, { client: new FlightClient({ url: server.url, key }), usd }]
const squad = await startSquad(server.client, provider, door, diceFor(seed), payers)
const { launches } = squad
const world: World = { server, door, squad, wrongHealth: [] }

for (const disrupt of disruptions) {
  // The last of these launches are made during the disruption.
  const due = launches.length + 0.7 * between
  const launching = squad.launchAtEase(between)
  while (launches.length < due) await sleep(20)
  await squad.decideGates()
  console.log(`After ${launches.length} flights: ${await disrupt(world)}.`)
  await launching
}
const calmSince = Date.now()
while (heardOf.size < launches.length && Date.now() - Math.max(heardAt, calmSince) < PATIENCE_MS) {
  await squad.decideGates()
  await sleep(500)
}
await sleep(Math.max(2000, calmSince + TIDYING_MS - Date.now()))
await server.stop('SIGKILL')

// The test worker opens the same storage, and can look inside each flight's object.
const inspector = await startEngine({ dir: server.dir })
const { breaches, flights } = await audit(inspector, launches, heardOf)
await inspector.stop()
await server.close()

const passed = report(seed, began, launches, flights, {
  ...breaches,
  'Full disks that /health did not name': world.wrongHealth,
  'Deaths of workerd that the run did not cause': server.deaths,
})
process.exit(passed && keptCaps ? 0 : 1)
