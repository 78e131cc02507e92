import type { VNode } from 'preact'
import { count, duration, usd } from '../../client/amounts.ts'
import { pointRange, points } from '../../client/trial-summary.ts'
import type { Trial } from '../../contract/trial.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { Table } from '../ui/page.tsx'
import { Plot } from './plot.tsx'

function Arms({ trial: { arms, tasks, recommended } }: { trial: Trial }): VNode {
  const head = ['Arm', 'Quality', 'Failed', 'Cost a task', 'Time a task']
  return (
    <Table class="numeric" head={head}>
      {arms.map((arm) => (
        <tr key={arm.name}>
          <th title={JSON.stringify(arm.settings)}>
            {arm.name} {arm.name === recommended && <Tag>Recommended</Tag>}
            <small class="mono muted">{`${arm.topologyId}@${arm.topologyVersion}`}</small>
          </th>
          <td>
            {points(arm.quality ?? 0)}%
            {arm.graded > 0 && (
              <small class="muted">{`${count(arm.passed)} of ${count(arm.graded)} passed`}</small>
            )}
          </td>
          <td>{count(arm.failures)}</td>
          <td>{usd(arm.costUsd && arm.costUsd / tasks.counted)}</td>
          <td>{duration(arm.meanMs ?? 0)}</td>
        </tr>
      ))}
    </Table>
  )
}

function Comparisons({ trial: { comparisons, status } }: { trial: Trial }): VNode {
  const head = ['Comparison', 'Finding', '95% interval', 'Wins', 'Ties', 'Losses']
  return (
    <Table class="numeric" head={head}>
      {comparisons.map(({ arm, against, finding, wins, ties, losses, interval }, at) => (
        <tr key={at}>
          <th>
            {arm}
            <small class="muted">against {against}</small>
          </th>
          <td>{status === 'running' ? 'Not yet' : <Status of={finding} />}</td>
          <td>{pointRange(interval)}</td>
          <td>{count(wins)}</td>
          <td>{count(ties)}</td>
          <td>{count(losses)}</td>
        </tr>
      ))}
    </Table>
  )
}

export function Summary({ trial }: { trial: Trial }): VNode | null {
  if (trial.tasks.counted === 0) return null
  return (
    <div class="trial-summary">
      <Plot trial={trial} />
      <div class="stack">
        <Arms trial={trial} />
        <Comparisons trial={trial} />
      </div>
    </div>
  )
}
