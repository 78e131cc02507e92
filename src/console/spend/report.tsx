import type { VNode } from 'preact'
import { cost, count, tokens } from '../../client/amounts.ts'
import { sumUsage, type UsageDimension, type UsageRow } from '../../contract/usage.ts'
import { href, type Params, withParams } from '../router.ts'
import { Facts, Table, useSome } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'

/** From the days whatever the table is grouped by, since a flight on two models is in two rows. */
export function Totals({ days }: { days: UsageRow[] }): VNode {
  const sum = (field: 'flights' | 'calls'): string =>
    count(days.reduce((total, row) => total + row[field], 0))
  const total = sumUsage(days)
  const figures = {
    Cost: cost(total),
    Flights: sum('flights'),
    Calls: sum('calls'),
    'Tokens in': tokens(total, 'inputTokens'),
    'Tokens out': tokens(total, 'outputTokens'),
  }
  return (
    <>
      <Facts class="figures-bar" of={figures} />
      {(total.costUsd === null || total.partial) && (
        <Notice>
          <p>
            More was used than is shown: some calls had no known price, reported no usage, or were
            cut before their count came.
          </p>
        </Notice>
      )}
      {total.estimated && <small class="muted">≈ A call was charged its reservation.</small>}
    </>
  )
}

function nameOf(row: UsageRow, by: UsageDimension): string | null | undefined {
  if (by === 'key') return row.keyName ?? row.keyId
  return row[by === 'topology' ? 'topologyId' : by]
}

/** A key opens its own spend, and any other row its flights, if a list can show just those. */
function linkOf(row: UsageRow, by: UsageDimension, filters: Params): string | undefined {
  if (by === 'key') return withParams({ keyId: row.keyId ?? undefined, by: undefined })
  if (by === 'model' || filters.keyId || filters.tenant) return undefined
  const name = nameOf(row, by) ?? undefined
  const own =
    by === 'day' ? { from: name, to: name } : { [by === 'topology' ? 'topologyId' : by]: name }
  return href('flights', '', { ...filters, ...own })
}

/** Says what a row opens, since that is not always all that the row counts. */
function hintOf(by: UsageDimension, filters: Params): string {
  if (by === 'key') return "A row opens that key's spend. Flights cannot be listed by key."
  if (filters.keyId) return 'Flights cannot be listed by key, so these rows open nothing.'
  if (by === 'model') return 'A flight that used several models counts in the row of each.'
  if (filters.tenant) return ''
  return 'A row opens the flights that have ended. Its figures also count those still in the air.'
}

interface Props {
  by: UsageDimension
  filters: Params
}

function GroupName({ row, by, filters }: Props & { row: UsageRow }): VNode {
  const [name, to] = [nameOf(row, by), linkOf(row, by, filters)]
  if (!name) return <span class="muted">no {by}</span>
  return to ? <a href={to}>{name}</a> : <span>{name}</span>
}

export function Groups({ rows, by, filters }: Props & { rows: UsageRow[] }): VNode {
  const most = rows.reduce((top, row) => Math.max(top, row.knownCostUsd), 0)
  const [shown, more] = useSome(
    rows.toSorted((a, b) => b.day?.localeCompare(a.day ?? '') ?? b.knownCostUsd - a.knownCostUsd),
    100,
  )
  return (
    <>
      <Table
        class="numeric"
        head={[by, 'Cost', 'Flights', 'Calls', 'Tokens in', 'Cache reads', 'Tokens out']}
      >
        {shown.map((row, at) => (
          <tr key={at}>
            <th>
              <GroupName {...{ row, by, filters }} />
            </th>
            <td>
              {most > 0 && <progress value={row.knownCostUsd} max={most} aria-hidden="true" />}
              {cost(row)}
            </td>
            <td>{count(row.flights)}</td>
            <td>{count(row.calls)}</td>
            <td>{tokens(row, 'inputTokens')}</td>
            <td>{tokens(row, 'cacheReadTokens')}</td>
            <td>{tokens(row, 'outputTokens')}</td>
          </tr>
        ))}
      </Table>
      {more}
      <small class="muted">{hintOf(by, filters)}</small>
    </>
  )
}
