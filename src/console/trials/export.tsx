import type { VNode } from 'preact'
import { everyPage } from '../../contract/paging.ts'
import type { Trial } from '../../contract/trial.ts'
import { useAction } from '../hooks.ts'
import { saveFile } from '../ui/download.ts'
import { Icon } from '../ui/icon.tsx'
import { Failure } from '../ui/states.tsx'

export function Export({ trial }: { trial: Trial }): VNode {
  const { run, busy, error } = useAction()
  const save = (form: 'csv' | 'json'): Promise<void> =>
    run(async (client) => {
      const results = await everyPage((page) => client.trialResults(trial.id, page))
      const { trialCsv } = await import('../../client/trial-export.ts')
      const text = form === 'csv' ? trialCsv(results) : JSON.stringify({ trial, results }, null, 2)
      saveFile(`${trial.id}.${form}`, text)
    })
  return (
    <>
      {(['csv', 'json'] as const).map((form) => (
        <button key={form} type="button" disabled={busy} onClick={() => save(form)}>
          <Icon name="download" />
          {form.toUpperCase()}
        </button>
      ))}
      <Failure error={error} />
    </>
  )
}
