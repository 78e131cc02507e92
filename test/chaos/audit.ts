import { isDeepStrictEqual } from 'node:util'
import pLimit from 'p-limit'
import { type Flight, isOver, verifyReceipt } from '../../src/client/index.ts'
import type { Engine } from '../support/engine.ts'
import type { Launched } from './squad.ts'

/** Whether the provider was asked again for a result that the engine had, or had passed on. */
function isPaidTwice({ calls }: Launched, flight: Flight) {
  const kept = JSON.stringify(flight.nodes.map(({ output, data }) => [output, data]))
  const wasAskedAgain = calls.some(
    (call, at) =>
      kept.includes(call.mark) &&
      calls
        .slice(at + 1)
        .some(({ model, prompt }) => model === call.model && prompt === call.prompt),
  )
  const passedOn = calls.flatMap(({ prompt }) => prompt.match(/mark\d+x/g) ?? [])
  return wasAskedAgain || passedOn.some((mark) => !kept.includes(mark))
}

const attemptsOf = ({ nodes }: Flight) => nodes.flatMap(({ attempts }) => attempts)

/** By the providers' own words, and not by what the engine took them for. */
function failedForRefusal({ status, error }: Flight['nodes'][number]) {
  return status === 'failed' && /Mock (429|503|529)/.test(error?.message ?? '')
}

/** Whether a run was added twice, a list differs from its items, or a skipped branch was paid for. */
function hasFaultyRuns({ nodes }: Flight) {
  const byId = new Map(nodes.map((node) => [node.nodeId, node]))
  const isWrongItem = ({ group, item, status, verdict, data, output }) => {
    const list = byId.get(group)
    const value = status === 'done' && verdict !== 'rejected' ? (data ?? output) : null
    return (
      list.status === 'done' &&
      list.verdict !== 'rejected' &&
      !isDeepStrictEqual(list.data[item], value)
    )
  }
  return (
    byId.size < nodes.length ||
    nodes.some(
      (node) =>
        (node.item !== undefined && isWrongItem(node)) ||
        (node.error?.code === 'condition_false' && node.attempts.length > 0),
    )
  )
}

/** Holds the stored flights against what the callers, the provider and the webhook saw. */
export async function audit(engine: Engine, launches: Launched[], heardOf: Set<string>) {
  const { client } = engine
  const jwks = await client.jwks()
  const rows = await engine.sql(
    'select id, status, (select count(*) from flight_pages where flight_id = id and part = 2) as receipts from flights',
  )
  const stored = new Map(rows.map((row) => [row.id, row]))
  const acknowledged = new Set(launches.map(({ id }) => id))
  const isFiled = ({ id }) => stored.has(id) && isOver(stored.get(id))
  const flights = new Map<string, Flight>()
  const sound = new Set<string>()
  const held = await engine.sql('select flight_id as id from objects where flight_id is not null')
  const { keys, alarm } = await engine.inspect('any free object')
  const leftovers = [...held.map(({ id }) => id), ...keys, ...(alarm === null ? [] : ['alarm'])]
  await pLimit(4).map(launches.filter(isFiled), async ({ id }) => {
    const [flight, plan] = await Promise.all([client.flight(id), client.plan(id)])
    const { valid } = await verifyReceipt({ ...(await client.receipt(id)), flight, plan, jwks })
    if (valid && stored.get(id).receipts === 1) sound.add(id)
    flights.set(id, flight)
  })
  const where = (isWrong: (launch: Launched, flight: Flight) => boolean) =>
    launches.flatMap((one) => (isFiled(one) && isWrong(one, flights.get(one.id)) ? one.id : []))
  const { items: days } = await client.usage()
  const reserved = await engine.sql('select flight_id as id from open_spend')
  const counted = days.reduce((sum, day) => sum + day.flights, 0)
  const breaches = {
    'Acknowledged flights lost or stuck': launches.flatMap((one) => (isFiled(one) ? [] : one.id)),
    'Flights launched twice': rows.flatMap(({ id }) => (acknowledged.has(id) ? [] : id)),
    'Flights without exactly one valid receipt': where(({ id }) => !sound.has(id)),
    'Journalled results paid for twice': where(isPaidTwice),
    'Calls that were taken, and never journalled': where(
      ({ bill }, flight) => bill.taken > attemptsOf(flight).filter(({ busy }) => !busy).length,
    ),
    'Flights with a node or a wait left open': where(
      (_, { nodes, waits }) => waits.length > 0 || nodes.some(({ endedAt }) => !endedAt),
    ),
    'Flights with a faulty round, list or branch': where((_, flight) => hasFaultyRuns(flight)),
    "Flights that passed their dry run's calls": where(
      ({ mostCalls }, { calls }) => calls.total - calls.retries - calls.toolTurns > mostCalls,
    ),
    'Flights with a node that failed for a busy provider': where((_, { nodes }) =>
      nodes.some(failedForRefusal),
    ),
    'Flights with a node that failed for restarts': where((_, { nodes }) =>
      nodes.some(({ error }) => error?.code === 'interrupted'),
    ),
    "Budgets passed, by the provider's count": where(({ bill, budgetUsd }) => bill.usd > budgetUsd),
    'Capped flights that were billed more than their cap was charged': where(
      ({ payer, bill }, { usage }) => Boolean(payer.usd) && bill.usd > (usage.costUsd ?? 0) + 1e-9,
    ),
    'Money still reserved': reserved.map(({ id }) => id),
    'Flights ended by a fault of the engine': where((_, { error }) => error?.code === 'internal'),
    'Endings that no webhook told of': where(({ id }) => !heardOf.has(id)),
    'Usage totals that miscount the flights': counted === flights.size ? [] : [`${counted}`],
    'Journals left behind, or objects not freed': leftovers,
  }
  return { breaches, flights: [...flights.values()] }
}
