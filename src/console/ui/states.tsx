import type { ComponentChildren, VNode } from 'preact'
import { useContext } from 'preact/hooks'
import { Problem } from '../../contract/problem.ts'
import { isOutage } from '../connection.ts'
import type { Loaded } from '../hooks.ts'
import { useSession } from '../session.ts'
import type { Tone } from './badge.tsx'
import { FaultsContext, type FormFaults } from './faults.ts'
import { Icon, type IconName } from './icon.tsx'
import { useSome } from './page.tsx'
import { faultInWords, faultsOf } from './wording.ts'

interface NoticeProps {
  tone?: Tone
  title?: string
  children?: ComponentChildren
}

export function Notice({ tone = 'idle', title, children }: NoticeProps): VNode {
  return (
    <div class="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      {title && <strong>{title}</strong>}
      {children}
    </div>
  )
}

/** In a `Form` that has the same error, it points to the fields that show a fault, and says the rest. */
export function Failure({ error, retry }: { error: unknown; retry?(): void }): VNode | null {
  const form = useContext(FaultsContext)
  const faults: FormFaults['open'] = form && form.error === error ? form.open : faultsOf(error)
  const [unplaced, more] = useSome(
    faults.filter(({ fieldId }) => !fieldId),
    8,
  )
  if (faults.length === 0) return null
  const labels = new Set(
    faults.flatMap(({ fieldId = '' }) => form?.fields.get(fieldId)?.label ?? []),
  )
  return (
    <Notice tone="bad">
      {labels.size > 0 && <p>Check {[...labels].join(', ')}.</p>}
      {unplaced.map((fault, at) => (
        <p key={at}>{faultInWords(fault)}</p>
      ))}
      {more}
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </Notice>
  )
}

export function Loading(): VNode {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  )
}

interface EmptyProps {
  title: string
  icon?: IconName
  children?: ComponentChildren
}

export function Empty({ title, icon = 'launch', children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  )
}

/** What was loaded, or its loading or error state. A failed refresh keeps the last answer in view. */
export function Await<T>(props: { of: Loaded<T>; children(value: T): ComponentChildren }): VNode {
  const { value, error, reload } = props.of
  // The shell says that the engine has gone, and the answer is asked for again when it is back.
  const isSaid = useSession().isOffline && isOutage(error)
  if (error instanceof Problem && error.status === 404) {
    return (
      <Empty icon="close" title={error.message}>
        <p>It may have been deleted, or belong to another tenant than this key's.</p>
      </Empty>
    )
  }
  return (
    <>
      {!isSaid && <Failure error={error} retry={reload} />}
      {value === undefined ? (!error || isSaid) && <Loading /> : props.children(value)}
    </>
  )
}

/** Says why a control is missing. */
export function Needs({ scope, to }: { scope: string; to: string }): VNode {
  const { me } = useSession()
  return (
    <Notice>
      <p>
        To {to}, sign in with a key of scope <code>{scope}</code>. Yours is <code>{me.scope}</code>.
      </p>
    </Notice>
  )
}
