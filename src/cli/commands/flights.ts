import { type Command, Option } from 'commander'
import { cost } from '../../client/amounts.ts'
import { statusOf } from '../../client/nodes.ts'
import { FlightStatus, Verdict } from '../../contract/flight.ts'
import { gather } from '../../contract/paging.ts'
import type { FlightQuery } from '../../contract/requests.ts'
import { quote, suggest } from '../../util/suggest.ts'
import { clip } from '../../util/text.ts'
import { connect } from '../connect.ts'
import { CliError } from '../errors.ts'
import { type FollowOptions, follow, withFollowOptions } from '../follow.ts'
import { wholeNumber } from '../options.ts'
import { describeFlight, standing } from '../terminal/describe.ts'
import { answer, listing, note } from '../terminal/print.ts'
import { moment } from '../terminal/text.ts'
import { listWaits } from './decide.ts'
import { withTagOptions } from './launch.ts'

const FILTERS =
  'search status verdict topology since before squad project priority label continues'.split(' ')

type ListOptions = FlightQuery & { search?: string; topology?: string; waiting?: boolean }

async function list({ waiting, search, topology, limit, ...filters }: ListOptions): Promise<void> {
  if (waiting) return listWaits()
  const client = await connect()
  const query = { ...filters, q: search, topologyId: topology }
  const page = await gather((paging) => client.flights({ ...query, ...paging }), limit)
  const rows = page.items.map((flight) => [
    flight.id,
    moment(flight.createdAt),
    flight.topologyId,
    standing(flight),
    cost(flight.usage),
    clip(flight.title, 48),
  ])
  const headings = ['FLIGHT', 'LAUNCHED', 'TOPOLOGY', 'STATUS', 'COST', 'TASK']
  answer(page, () => listing(headings, rows, 'No flights.'))
  if (page.unsearched)
    note(
      `${page.unsearched} flights are still being indexed, and were not searched. Try again in a minute.`,
    )
  if (page.nextCursor) note(`These are the newest ${limit}. --limit shows more.`)
}

async function show(id: string, options: { node?: string; all?: boolean }): Promise<void> {
  const client = await connect()
  const flight = await client.flight(id)
  if (options.node === undefined) {
    const { items } = await gather((paging) => client.flights({ continues: flight.id, ...paging }))
    return answer(flight, () => describeFlight(flight, options.all, items))
  }
  const node = flight.nodes.find(({ nodeId }) => nodeId === options.node)
  if (node) {
    if (node.output === null)
      note(`This node has no output. Its status is ${statusOf(flight, node)}.`)
    return answer(node, () => node.output ?? '')
  }
  const hint = suggest(
    options.node,
    flight.nodes.map(({ nodeId }) => nodeId),
  )
  throw new CliError('not_found', `This flight has no node ${quote(options.node)}. ${hint}`)
}

export function addFlights(program: Command): void {
  withFollowOptions(program.command('watch <id>'))
    .description('follow a flight to its end and print the result')
    .action(async (id: string, options: FollowOptions) => follow(await connect(), id, options))
  withTagOptions(
    program
      .command('list')
      .description('list flights, newest first')
      .addOption(new Option('--waiting', 'list what waits for a person').conflicts(FILTERS))
      .option('-q, --search <words>', 'only those whose task holds all of these words')
      .option('-n, --limit <count>', 'how many', wholeNumber(1, 100_000), 20)
      .addOption(new Option('--status <status>').choices(FlightStatus.options))
      .addOption(new Option('--verdict <verdict>').choices(Verdict.options))
      .option('-t, --topology <id>')
      .option('--continues <id>', 'the follow-ups of this flight')
      .option('--since <time>', 'launched at or after this ISO date or time')
      .option('--before <time>', 'launched before it'),
  ).action(list)
  program
    .command('show <id>')
    .description('show a flight as it stands')
    .option('--node <id>', "print only this node's output")
    .option('--all', 'list every item of a long list')
    .action(show)
  program
    .command('cancel <id>')
    .description('stop a flight')
    .action(async (id: string) => {
      const flight = await (await connect()).cancel(id)
      answer(flight, () => `${flight.id}: ${standing(flight)}`)
    })
}
