import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { count, elapsed, usd } from '../../client/amounts.ts'
import { trialSentence } from '../../client/trial-summary.ts'
import type { Adoption, Trial } from '../../contract/trial.ts'
import { useLoad } from '../hooks.ts'
import { go, href, type Params, type Place } from '../router.ts'
import { useMay } from '../session.ts'
import { Simulated, Status } from '../ui/badge.tsx'
import { Confirm, Opener } from '../ui/dialog.tsx'
import { Facts, PageHead, Tabs, When } from '../ui/page.tsx'
import { Await, Notice } from '../ui/states.tsx'
import { AdoptDialog, Adopted } from './adopt.tsx'
import { Export } from './export.tsx'
import { titleOf } from './list.tsx'
import { Notes } from './notes.tsx'
import { Results } from './results.tsx'
import { Summary } from './summary.tsx'

const REFRESH_MS = 1500

interface Props {
  trial: Trial
  params: Params
  reload(): void
}

function Figures({ trial }: { trial: Trial }): VNode {
  const { tasks, costUsd, budgetUsd, judgingUsd } = trial
  return (
    <Facts
      class="figures-bar"
      of={{
        'Tasks counted': `${count(tasks.counted)} of ${count(tasks.total)}`,
        'Left out': tasks.leftOut > 0 && count(tasks.leftOut),
        Spent: usd(costUsd),
        'On judges': judgingUsd !== 0 && usd(judgingUsd),
        Budget: budgetUsd !== null && usd(budgetUsd),
        Time: elapsed(trial.createdAt, trial.endedAt),
      }}
    />
  )
}

function TrialPage({ trial, params, reload }: Props): VNode {
  const { id, status, tasks, stopped, waiting, recommended } = trial
  const [adoption, setAdoption] = useState<Adoption>()
  const [mayFly, isAdmin] = [useMay('fly'), useMay('admin')]
  const isRunning = status === 'running'
  const tab = params.tab === 'tasks' ? 'tasks' : 'summary'
  const lead = (
    <>
      <Status of={status} />
      {trial.simulated && <Simulated />}
      <span>
        Started by {trial.startedBy}, <When at={trial.createdAt} />
      </span>
      <a href={href('flights', '', { trial: id })}>Its flights</a>
    </>
  )
  return (
    <>
      <PageHead title={titleOf(trial)} lead={lead}>
        {isRunning && mayFly && (
          <Confirm
            label="Cancel"
            title="Cancel this trial?"
            verb="Cancel the trial"
            act={(client) => client.cancelTrial(id).finally(reload)}
          >
            Its flights in the air are stopped. The tasks that have ended still count.
          </Confirm>
        )}
        {!isRunning && <Export trial={trial} />}
        {!isRunning && isAdmin && (
          <>
            <Confirm
              label="Delete"
              title="Delete this trial?"
              verb="Delete the trial"
              act={(client) => client.deleteTrial(id).then(() => go(href('trials')))}
            >
              Its results are erased. Its flights and their receipts stay.
            </Confirm>
            <Opener
              label={recommended === null ? 'Adopt an arm' : 'Adopt the winner'}
              class={recommended === null ? undefined : 'primary'}
            >
              {(onClose) => <AdoptDialog {...{ trial, onClose }} onAdopted={setAdoption} />}
            </Opener>
          </>
        )}
      </PageHead>
      {adoption && <Adopted of={adoption} />}
      <section class="card" data-tone={recommended === null ? undefined : 'good'}>
        <p class="finding">{trialSentence(trial)}</p>
        {isRunning && (
          <progress
            aria-label="Tasks ended"
            value={tasks.counted + tasks.leftOut}
            max={tasks.total}
          />
        )}
      </section>
      {waiting && (
        <Notice tone="wait" title="Waiting to launch">
          {waiting}
        </Notice>
      )}
      {stopped && (
        <Notice tone="warn" title="It stopped early">
          {stopped.message}
        </Notice>
      )}
      <Notes of={trial.warnings} />
      <Figures trial={trial} />
      <Tabs
        label="Views of the trial"
        names={['summary', 'tasks']}
        current={tab}
        to={(name) => href('trials', id, { tab: name })}
      />
      {tab === 'tasks' ? (
        <Results trial={trial} cursor={params.cursor} />
      ) : (
        <Summary trial={trial} />
      )}
    </>
  )
}

export function TrialView({ id, params }: Place): VNode {
  const [hasEnded, setEnded] = useState(false)
  const loaded = useLoad((client) => client.trial(id), [id], hasEnded ? undefined : REFRESH_MS)
  const endedAt = loaded.value?.endedAt
  useEffect(() => {
    if (!endedAt) return
    // Loading once more is what ends the refreshing.
    setEnded(true)
    loaded.reload()
  }, [endedAt])
  return (
    <Await of={loaded}>
      {(trial) => <TrialPage {...{ trial, params }} reload={loaded.reload} />}
    </Await>
  )
}
