import type { ComponentChildren, VNode } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { FlightClient } from '../../client/client.ts'
import type { Draft } from '../drafts.ts'
import { useAction } from '../hooks.ts'
import { DraftNotice } from './draft-notice.tsx'
import { Form } from './form.tsx'
import { Failure } from './states.tsx'

interface DialogProps {
  title: string
  /** The label of the button that does it. */
  verb: string
  danger?: boolean
  /** What is typed in it. Closing keeps it, and it is discarded once `act` has worked. */
  draft?: Draft
  act(client: FlightClient): Promise<unknown>
  children: ComponentChildren
}

/** A modal form that closes once `act` has worked, and otherwise says why it has not. */
export function Dialog(props: DialogProps & { onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  const { run, busy, error } = useAction()
  const close = (): void => dialog.current?.close()
  const finish = (): void => {
    close()
    props.draft?.discard()
  }
  useLayoutEffect(() => {
    dialog.current?.showModal()
    // The browser would pick the first button, where Enter throws a draft away.
    dialog.current?.querySelector<HTMLElement>('input, select, textarea')?.focus()
  }, [])
  return (
    <dialog ref={dialog} onClose={props.onClose} aria-labelledby={titleId}>
      <Form
        class="card"
        error={error}
        onSubmit={() => run((client) => props.act(client).then(finish))}
      >
        <h2 id={titleId}>{props.title}</h2>
        {props.draft && <DraftNotice of={props.draft} />}
        {props.children}
        <Failure error={error} />
        <div class="row end">
          <button type="button" onClick={close}>
            Go back
          </button>
          <button
            type="submit"
            class={props.danger ? 'danger' : 'primary'}
            aria-busy={busy}
            // A refusal turns this into "Delete it anyway", which a double click must not press.
            onClick={(event) => event.detail > 1 && event.preventDefault()}
          >
            {props.verb}
          </button>
        </div>
      </Form>
    </dialog>
  )
}

interface OpenerProps {
  label: ComponentChildren
  class?: string
  /** Called once the dialog has closed, whether or not it has done its work. */
  onClosed?(): void
  children(onClose: () => void): VNode
}

/** A button that opens a dialog. */
export function Opener({ label, onClosed, children, ...rest }: OpenerProps): VNode {
  const [open, setOpen] = useState(false)
  const close = (): void => {
    setOpen(false)
    onClosed?.()
  }
  return (
    <>
      <button type="button" {...rest} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && children(close)}
    </>
  )
}

/** A button for what cannot be undone, which asks first. */
export function Confirm({ label, children, ...props }: DialogProps & { label: string }): VNode {
  return (
    <Opener label={label}>
      {(onClose) => (
        <Dialog {...props} danger onClose={onClose}>
          <p>{children}</p>
        </Dialog>
      )}
    </Opener>
  )
}
