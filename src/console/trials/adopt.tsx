import type { VNode } from 'preact'
import type { FlightClient } from '../../client/client.ts'
import { conditionsKey, describeConditions } from '../../contract/routes.ts'
import type { Adoption, Trial } from '../../contract/trial.ts'
import { useDraft } from '../drafts.ts'
import { useLoad } from '../hooks.ts'
import { href } from '../router.ts'
import { isConflict } from '../ui/conflict.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { binder, SelectField } from '../ui/form.tsx'
import { Await, Notice } from '../ui/states.tsx'
import { TagFields, tagsOf } from '../ui/tag-fields.tsx'

interface Props {
  trial: Trial
  onAdopted(adoption: Adoption): void
  onClose(): void
}

type Values = Partial<Record<'arm' | 'squad' | 'project' | 'priority' | 'label', string>>

export function AdoptDialog({ trial, onAdopted, onClose }: Props): VNode {
  const { id, arms, recommended } = trial
  const [values, setValues, draft] = useDraft<Values>(`adopt ${id}`, { arm: recommended ?? '' })
  const routes = useLoad((client) => client.routes(), [])
  const bind = binder(values, setValues)
  const tags = tagsOf(values)
  const adopt = async (client: FlightClient): Promise<void> => {
    try {
      const guard = { ifUnchanged: routes.value?.items ?? [] }
      onAdopted(await client.adoptTrial(id, { ...tags, arm: values.arm }, guard))
    } catch (error) {
      // The next press then replaces only what the dialog has shown.
      if (isConflict(error)) routes.reload()
      throw error
    }
  }
  return (
    <Dialog
      title="Adopt an arm as a route"
      verb="Write the route"
      act={adopt}
      {...{ draft, onClose }}
    >
      <SelectField
        label="Arm"
        blank="Choose one"
        required
        options={arms.map(({ name }) => name)}
        {...bind('arm')}
      />
      {values.arm && values.arm !== recommended && (
        <Notice tone="warn">The trial does not recommend this arm.</Notice>
      )}
      <div class="trial-fields">
        <TagFields bind={bind} blank="Any" />
      </div>
      <Await of={routes}>
        {({ items }) => {
          const replaced = items.find((route) => conditionsKey(route) === conditionsKey(tags))
          return (
            <p>
              This {replaced ? `replaces ${replaced.topologyId} as` : 'adds'} the route for{' '}
              <strong>{describeConditions(tags)}</strong>. Launches that name a topology are not
              affected.
            </p>
          )
        }}
      </Await>
    </Dialog>
  )
}

export function Adopted({ of: { arm, route, savedTopology, warnings } }: { of: Adoption }): VNode {
  return (
    <Notice tone={warnings.length > 0 ? 'warn' : 'good'} title={`Adopted ${arm}`}>
      <p>
        The <a href={href('settings', 'routes')}>route</a> for {describeConditions(route)} now names{' '}
        <a href={href('topologies', route.topologyId)}>{route.topologyId}</a>
        {savedTopology && ", a new copy with the arm's settings"}.
      </p>
      {warnings.map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
    </Notice>
  )
}
