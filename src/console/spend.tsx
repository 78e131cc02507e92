import type { VNode } from 'preact'
import { cost, count, tokens } from '../client/amounts.ts'
import { everyPage } from '../contract/paging.ts'
import { sumUsage, UsageDimension, type UsageRow } from '../contract/usage.ts'
import { useLoad } from './hooks.ts'
import { href, type Place, withParams } from './router.ts'
import { Filters } from './ui/filters.tsx'
import { TextField } from './ui/form.tsx'
import { Facts, PageHead, Table, Tabs, useSome } from './ui/page.tsx'
import { Await, Empty, Notice } from './ui/states.tsx'

function GroupName({ row, by }: { row: UsageRow; by: UsageDimension }): VNode {
  const field = by === 'topology' ? 'topologyId' : by === 'key' ? 'keyName' : by
  const name = row[field]
  if (!name) return <span class="muted">no {by}</span>
  if (by === 'model') return <span>{name}</span>
  const nextDay = (): string => new Date(Date.parse(name) + 86_400_000).toISOString().slice(0, 10)
  const filter = by === 'day' ? { since: name, before: nextDay() } : { [field]: name }
  return <a href={href('flights', '', filter)}>{name}</a>
}

function Report({ rows, by }: { rows: UsageRow[]; by: UsageDimension }): VNode {
  const sum = (amount: (row: UsageRow) => number): number =>
    rows.reduce((total, row) => total + amount(row), 0)
  const total = sumUsage(rows)
  const most = rows.reduce((top, row) => Math.max(top, row.knownCostUsd), 0)
  const [shown, more] = useSome(
    rows.toSorted((a, b) => b.day?.localeCompare(a.day ?? '') ?? b.knownCostUsd - a.knownCostUsd),
    100,
  )
  const figures = {
    Cost: cost(total),
    // A flight on two models is in two rows, so those do not add up.
    Flights: by !== 'model' && count(sum((row) => row.flights)),
    Calls: count(sum((row) => row.calls)),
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
      <Table
        class="numeric"
        head={[by, 'Cost', 'Flights', 'Calls', 'Tokens in', 'Cache reads', 'Tokens out']}
      >
        {shown.map((row, at) => (
          <tr key={at}>
            <th>
              <GroupName row={row} by={by} />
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
      {total.estimated && <small class="muted">≈ A call was charged its reservation.</small>}
    </>
  )
}

export function Spend({ section, params }: Place): VNode {
  const { from, to, squad, project } = params
  const by = UsageDimension.catch('day').parse(params.by)
  const rows = useLoad(
    (client) => everyPage(({ cursor }) => client.usage({ by, from, to, squad, project, cursor })),
    [by, from, to, squad, project],
  )
  return (
    <>
      <PageHead title="Spend" lead="What ended flights have used, at the configured prices." />
      <Filters {...{ section, params }}>
        {(bind) => (
          <>
            <TextField label="From (UTC)" type="date" {...bind('from')} />
            <TextField label="To (UTC)" type="date" {...bind('to')} />
            <TextField label="Squad" placeholder="Any" {...bind('squad')} />
            <TextField label="Project" placeholder="Any" {...bind('project')} />
          </>
        )}
      </Filters>
      <Tabs
        label="Group by"
        names={['day', 'model', 'topology', 'squad', 'project']}
        current={by}
        to={(name) => withParams({ by: name })}
      />
      <Await of={rows}>
        {(all) =>
          all.length > 0 ? (
            <Report rows={all} by={by} />
          ) : (
            <Empty icon="spend" title="No spend to show">
              <p>A flight is counted here once it has ended.</p>
            </Empty>
          )
        }
      </Await>
    </>
  )
}
