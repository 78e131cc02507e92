import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { count, plural, usd } from '../../client/amounts.ts'
import { everyPage } from '../../contract/paging.ts'
import { Problem } from '../../contract/problem.ts'
import type { TrialDryRun } from '../../contract/trial.ts'
import { useDraft } from '../drafts.ts'
import { useAction, useLoad } from '../hooks.ts'
import { go, href } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { Simulated } from '../ui/badge.tsx'
import { binder, Form, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Facts, Fold, PageHead, Table } from '../ui/page.tsx'
import { Await, Failure, Needs } from '../ui/states.tsx'
import { ArmFields } from './arm-fields.tsx'
import { Notes } from './notes.tsx'
import { BLANK_TRIAL, requestOf, type TaskFile } from './order.ts'
import { TaskFields } from './task-fields.tsx'

function Estimate({ of }: { of: TrialDryRun }): VNode {
  const rows = [...of.arms, ...(of.judging.calls > 0 ? [{ name: 'Judging', ...of.judging }] : [])]
  return (
    <>
      <Facts
        class="figures-bar"
        of={{
          Tasks: count(of.tasks),
          Flights: count(of.flights),
          Calls: count(of.calls),
          'At most': usd(of.costEstimateUsd),
        }}
      />
      <Table class="numeric" head={['Arm', 'Calls', 'Worst case']}>
        {rows.map(({ name, calls, costEstimateUsd }, at) => (
          <tr key={at}>
            <th>{name}</th>
            <td>{count(calls)}</td>
            <td>{usd(costEstimateUsd)}</td>
          </tr>
        ))}
      </Table>
      <Notes of={of.warnings} />
    </>
  )
}

/** The engine names a seat or a task, and the form has a field only for the arm's model and the file. */
function inForm(error: unknown): never {
  if (!(error instanceof Problem) || error.errors.length === 0) throw error
  const faults = error.errors.slice(0, 5).map(({ path, message }) => {
    const task = /^tasks\[(\d+)\]/.exec(path)?.[1]
    return {
      path: path.replace(/^(arms\[\d+\])\.seats\b.*/, '$1.model'),
      message: task ? `Task ${Number(task) + 1}: ${message}` : message,
    }
  })
  throw Problem.of(error.code, faults)
}

function TrialForm({ topologyIds }: { topologyIds: string[] }): VNode {
  const { me } = useSession()
  const [values, setValues, draft] = useDraft('trial', BLANK_TRIAL)
  const [file, onFile, fileDraft] = useDraft<TaskFile | null>('trial tasks', null)
  const { run, busy, error } = useAction()
  const [preview, setPreview] = useState<{ of: string; dryRun: TrialDryRun }>()
  const idempotencyKey = draft.revision + fileDraft.revision
  const dryRun = preview?.of === idempotencyKey ? preview.dryRun : undefined
  const bind = binder(values, setValues)

  // A trial is many flights, so it can be started only once its cost has been shown.
  const submit = (button?: string): Promise<void> =>
    run(async (client) => {
      const { request, warnings } = requestOf(values, file)
      if (button !== 'start') {
        const answer = await client.dryRunTrial(request).catch(inForm)
        const shown = { ...answer, warnings: [...warnings, ...answer.warnings] }
        return setPreview({ of: idempotencyKey, dryRun: shown })
      }
      const { id } = await client.startTrial(request, { idempotencyKey }).catch(inForm)
      draft.discard()
      fileDraft.discard()
      go(href('trials', id))
    })

  return (
    <Form class="launch" error={error} onSubmit={submit}>
      <div class="stack">
        <TaskFields {...{ bind, file, onFile }} />
        <ArmFields
          arms={values.arms}
          topologyIds={topologyIds}
          onChange={(arms) => setValues({ ...values, arms })}
        />
        <section class="card">
          <h2>Grading</h2>
          <p class="muted">
            A task passes if the last line of the output is what it expects. Judges compare the
            outputs of the other tasks, blind and in both orders.
          </p>
          <TextField
            label="Judges"
            placeholder="provider/model, provider/model"
            {...bind('judges')}
          />
          <TextField label="What the judges should value" rows={2} {...bind('criteria')} />
          <Fold summary="Grade every task with a script" open={Boolean(values.grader)}>
            <TextField
              label="Grader"
              rows={4}
              placeholder="output.includes(expected)"
              hint="JavaScript that sees task, sources, expected, output and data. Its last expression is true, false, or the reason to fail."
              {...bind('grader')}
            />
          </Fold>
        </section>
      </div>
      <div class="card summary trial-estimate">
        <header>
          <h2>{plural(values.arms.length, 'arm')}</h2>
          {me.simulated && <Simulated />}
        </header>
        <TextField
          label="Budget (USD)"
          type="number"
          placeholder="No limit"
          hint="A hard ceiling on all flights and judging together"
          {...bind('budgetUsd')}
        />
        <button type="submit" class={dryRun ? undefined : 'primary'} disabled={busy}>
          See what it can cost
        </button>
        <Failure error={error} />
        {dryRun && (
          <>
            <Estimate of={dryRun} />
            <button type="submit" value="start" class="primary" disabled={busy}>
              <Icon name="trials" />
              Start the trial
            </button>
          </>
        )}
      </div>
    </Form>
  )
}

export function NewTrial(): VNode {
  const topologies = useLoad((client) => everyPage((page) => client.topologies(page)), [])
  return (
    <>
      <PageHead title="New trial" lead="Every arm flies every task." />
      {useMay('fly') ? (
        <Await of={topologies}>
          {(all) => <TrialForm topologyIds={all.map(({ id }) => id)} />}
        </Await>
      ) : (
        <Needs scope="fly" to="start a trial" />
      )}
    </>
  )
}
