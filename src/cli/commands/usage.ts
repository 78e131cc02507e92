import { type Command, InvalidArgumentError } from 'commander'
import { cost, count, tokenFlow } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import { monthOf } from '../../contract/caps.ts'
import { gather } from '../../contract/paging.ts'
import { sumUsage, UsageDimension, type UsageQuery, type UsageRow } from '../../contract/usage.ts'
import { iso } from '../../util/ids.ts'
import { quote, suggest } from '../../util/suggest.ts'
import { connect } from '../connect.ts'
import { globals } from '../options.ts'
import { spentOfCap } from '../terminal/caps.ts'
import { answer, listing, note } from '../terminal/print.ts'
import { line } from '../terminal/text.ts'
import { withTagOptions } from './launch.ts'

type UsageOptions = Omit<UsageQuery, 'by'> & { by?: UsageDimension[]; topology?: string }

function dimensions(text: string, earlier: UsageDimension[] = []): UsageDimension[] {
  const named = text.split(',').map((word) => {
    const { data } = UsageDimension.safeParse(word.trim().toLowerCase())
    if (data) return data
    throw new InvalidArgumentError(
      `Cannot group by ${quote(word)}. ${suggest(word, UsageDimension.options)}`,
    )
  })
  return [...new Set([...earlier, ...named])]
}

function groupOf(row: UsageRow, dimension: UsageDimension): string {
  if (dimension !== 'key') return row[dimension === 'topology' ? 'topologyId' : dimension] ?? '-'
  // Two keys may have one name.
  return row.keyName === row.keyId ? (row.keyId ?? '-') : `${row.keyName} (${row.keyId})`
}

function describe(items: UsageRow[], by: UsageDimension[]): string {
  const rows = items.map((row) => [
    ...by.map((dimension) => groupOf(row, dimension)),
    ...[count(row.flights), count(row.calls), tokenFlow(row), cost(row)],
  ])
  if (items.length > 1) {
    const sum = (field: 'flights' | 'calls'): string =>
      count(items.reduce((total, row) => total + row[field], 0))
    const total = sumUsage(items)
    // A flight counts under each of its models.
    const flights = by.includes('model') ? '' : sum('flights')
    const label = by.map((_, at) => (at === 0 ? 'Total' : ''))
    rows.push([...label, flights, sum('calls'), tokenFlow(total), cost(total)])
  }
  const headings = [...by, 'flights', 'calls', 'tokens', 'cost'].map((name) => name.toUpperCase())
  return listing(headings, rows, 'No usage.')
}

async function noteCaps(client: FlightClient, tenant: string | undefined): Promise<void> {
  const me = await client.me()
  const holders = {
    'This key': me.caps.key,
    [`Tenant ${tenant ?? me.tenant}`]: tenant ? await client.tenant(tenant) : me.caps.tenant,
  }
  for (const [holder, cap] of Object.entries(holders))
    if (cap.monthlyBudgetUsd !== null) note(line(`${holder}, ${cap.month}: ${spentOfCap(cap)}.`))
}

async function usage({ by = ['day'], topology, ...filters }: UsageOptions): Promise<void> {
  const client = await connect()
  const isThisMonth = !filters.from && !filters.to
  const from = isThisMonth ? `${monthOf(iso(Date.now()))}-01` : filters.from
  const query = { ...filters, from, topologyId: topology, by: by.join(',') }
  const page = await gather(({ cursor }) => client.usage({ ...query, cursor }))
  answer(page, () => describe(page.items, by))
  if (globals.json) return
  if (isThisMonth) note(`Since ${from}, in UTC. --from goes further back.`)
  await noteCaps(client, filters.tenant)
}

export function addUsage(program: Command): void {
  withTagOptions(
    program
      .command('usage')
      .description("total this month's tokens and cost, with flights in the air")
      .option(
        '--by <groups>',
        `with commas: ${UsageDimension.options.join(', ')} (default: day)`,
        dimensions,
      )
      .option('--from <day>', 'the first UTC day, such as 2027-01-01')
      .option('--to <day>', 'the last UTC day')
      .option('--key-id <id>', "only this key's flights")
      .option('-t, --topology <id>', "only this topology's flights")
      .option('-m, --model <model>', "only this model's calls")
      .option('--tenant <name>', "another tenant's, for ADMIN_KEY"),
  ).action(usage)
}
