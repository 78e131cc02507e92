import type { VNode } from 'preact'
import { count, plural, usd } from '../../client/amounts.ts'
import type { Trial } from '../../contract/trial.ts'
import { useLoad } from '../hooks.ts'
import { href, type Place } from '../router.ts'
import { useMay } from '../session.ts'
import { Simulated, Status, Tag, toneOf } from '../ui/badge.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead, Pager, When } from '../ui/page.tsx'
import { Await, Empty } from '../ui/states.tsx'

export function titleOf({ name, arms }: Trial): string {
  return name ?? arms.map((arm) => arm.name).join(' or ')
}

function Strip({ trial }: { trial: Trial }): VNode {
  const { id, status, tasks, recommended } = trial
  const share = tasks.counted < tasks.total ? `${count(tasks.counted)} of ` : ''
  return (
    <a class="strip" data-tone={toneOf(status)} href={href('trials', id)}>
      <Status of={status} />
      <span class="what">
        <strong>{titleOf(trial)}</strong>
        <span class="row">
          <span class="mono">{`${share}${plural(tasks.total, 'task')}`}</span>
          {trial.simulated && <Simulated />}
          {status !== 'running' && (
            <Tag>{recommended === null ? 'No recommendation' : `Use ${recommended}`}</Tag>
          )}
        </span>
      </span>
      <span class="figures">
        <span>{usd(trial.costUsd)}</span>
        <When at={trial.createdAt} />
      </span>
    </a>
  )
}

export function TrialList({ params: { cursor } }: Place): VNode {
  const page = useLoad((client) => client.trials({ cursor }), [cursor], 4000)
  const start = useMay('fly') && (
    <a class="button primary" href={href('new-trial')}>
      <Icon name="trials" />
      Start a trial
    </a>
  )
  return (
    <>
      <PageHead title="Trials" lead="Which shape is worth its cost, on your own tasks.">
        {start}
      </PageHead>
      <Await of={page}>
        {({ items, nextCursor }) => (
          <>
            {items.length === 0 && (
              <Empty icon="trials" title="Nothing has been tried yet">
                <p>Fly the same tasks on two or more topologies or models, and compare them.</p>
              </Empty>
            )}
            <div class="strips">
              {items.map((trial) => (
                <Strip key={trial.id} trial={trial} />
              ))}
            </div>
            <Pager cursor={cursor} next={nextCursor} />
          </>
        )}
      </Await>
    </>
  )
}
