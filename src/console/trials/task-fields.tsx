import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { plural } from '../../client/amounts.ts'
import { fileText } from '../../contract/file-text.ts'
import { DEFAULTS } from '../../contract/limits.ts'
import { messageOf } from '../../util/text.ts'
import { type Bound, Field, SelectField, TextField } from '../ui/form.tsx'
import { Failure } from '../ui/states.tsx'
import { faultsOf } from '../ui/wording.ts'
import { ORIGINS, readTasks, type TaskFile, type TrialValues } from './order.ts'

interface Props {
  bind(name: keyof TrialValues): Bound
  file: TaskFile | null
  onFile(file: TaskFile | null): void
}

const FORMS = 'CSV, JSON Lines or YAML, with a task and perhaps an id and what is expected.'

function describe(file: TaskFile): string {
  try {
    return `${file.name}: ${plural(readTasks(file).tasks.length, 'task')}`
  } catch (error) {
    return `${file.name}: ${faultsOf(error)[0]?.message}`
  }
}

function FileField({ file, onFile }: Omit<Props, 'bind'>): VNode {
  const [error, setError] = useState<string>()
  const hint = useMemo(() => (file ? describe(file) : FORMS), [file])
  const choose = async (input: HTMLInputElement): Promise<void> => {
    const [chosen] = input.files ?? []
    if (!chosen) return
    try {
      const { name } = chosen
      onFile({ name, text: fileText(name, new Uint8Array(await chosen.arrayBuffer())) })
      setError(undefined)
    } catch (thrown) {
      onFile(null)
      setError(messageOf(thrown))
    }
  }
  // Or choosing the same file again, once it has been mended, would be no change.
  const forget = (event: Event): void => {
    ;(event.currentTarget as HTMLInputElement).value = ''
  }
  return (
    <>
      <Field label="File of tasks" path="tasks" hint={hint}>
        <input type="file" onClick={forget} onChange={(event) => choose(event.currentTarget)} />
      </Field>
      <Failure error={error} />
    </>
  )
}

export function TaskFields({ bind, ...file }: Props): VNode {
  const origin = bind('origin').value
  return (
    <section class="card">
      <div class="trial-fields">
        <SelectField label="Tasks from" options={ORIGINS} {...bind('origin')} />
        <TextField label="Name of the trial" placeholder="Optional" {...bind('name')} />
      </div>
      {origin === 'A file' && <FileField {...file} />}
      {origin === 'Typed here' && (
        <TextField
          label="Tasks"
          rows={6}
          hint={FORMS}
          placeholder={'task,expected\nWhat is 6 × 7?,42'}
          {...bind('tasks')}
        />
      )}
      {origin === 'Recent flights' && (
        <div class="trial-fields">
          <TextField label="Squad" placeholder="Any" {...bind('squad')} path="recent.squad" />
          <TextField
            label="How many"
            type="number"
            placeholder={`${DEFAULTS.recentTasks}`}
            {...bind('limit')}
            path="recent.limit"
          />
        </div>
      )}
    </section>
  )
}
