import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { isOutage, RETRY_MS, useConnection, whenSeenAfter } from './connection.ts'
import {
  forgetKey,
  type Identity,
  isRefusedKey,
  KEY_SLOT,
  resume,
  SessionContext,
  signIn,
  ticketInAddress,
} from './session.ts'
import { Field, Form } from './ui/form.tsx'
import { Brand } from './ui/icon.tsx'
import { useTitle } from './ui/page.tsx'
import { Failure, Loading } from './ui/states.tsx'

interface Entry {
  identity?: Identity | null
  error?: unknown
  /** There is a key or a link, and no engine to show it to. */
  isWaiting?: boolean
}

function SignIn({ error, onKey }: { error: unknown; onKey(key: string): void }): VNode {
  const [key, setKey] = useState('')
  useTitle('Sign in')
  return (
    <main class="sign-in">
      <Form class="card" error={error} onSubmit={() => onKey(key.trim())}>
        <Brand />
        <h1>Sign in</h1>
        <Field label="API key" hint="It stays in this browser until you sign out.">
          <input
            type="password"
            autocomplete="current-password"
            required
            autofocus
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </Field>
        <Failure error={error} />
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">
          Running locally? <code>flight console</code> prints an address that signs you in.
        </p>
      </Form>
    </main>
  )
}

function Waiting(): VNode {
  return (
    <main class="sign-in">
      <div class="card" role="status">
        <Brand />
        <h1>The engine does not answer</h1>
        <p class="muted">You have not been signed out. This page opens as soon as it is back.</p>
      </div>
    </main>
  )
}

interface SignedInProps {
  identity: Identity
  onSignOut(why?: unknown): void
  children: ComponentChildren
}

function SignedIn({ identity, onSignOut, children }: SignedInProps): VNode {
  const signOutIfRefused = (error: unknown): unknown => isRefusedKey(error) && onSignOut(error)
  const [connection, look] = useConnection(identity.key, identity.me, signOutIfRefused)
  const session = useMemo(() => {
    const report = (error: unknown): unknown => (isOutage(error) ? look() : signOutIfRefused(error))
    return { ...identity, ...connection, report, signOut: () => onSignOut() }
  }, [identity, connection])
  useEffect(() => {
    const ask = (event: Event): unknown => identity.drafts.isAtRisk && event.preventDefault()
    addEventListener('beforeunload', ask)
    return () => removeEventListener('beforeunload', ask)
  }, [identity])
  return <SessionContext.Provider value={session}>{children}</SessionContext.Provider>
}

/** Shows its children once there is a key. The address is left alone, so a shared link survives. */
export function RequireSignIn({ children }: { children: ComponentChildren }): VNode {
  const [entry, setEntry] = useState<Entry>()
  const enter = (): Promise<void> =>
    resume().then(
      (identity) => setEntry({ identity }),
      (error) => setEntry({ error, isWaiting: isOutage(error) }),
    )
  useEffect(() => {
    const restart = (): void => {
      setEntry(undefined)
      enter()
    }
    restart()
    addEventListener('hashchange', () => ticketInAddress() && restart())
    addEventListener('storage', ({ key }) => key === KEY_SLOT && restart())
  }, [])
  useEffect(() => (entry?.isWaiting ? whenSeenAfter(RETRY_MS, enter) : undefined), [entry])

  if (!entry) return <Loading />
  if (entry.isWaiting) return <Waiting />
  const { identity } = entry
  if (!identity) {
    const onKey = (key: string): Promise<void> =>
      signIn(key).then(
        (identity) => setEntry({ identity }),
        (error) => setEntry({ error }),
      )
    return <SignIn error={entry.error} onKey={onKey} />
  }
  const onSignOut = (error?: unknown): void => {
    forgetKey(identity.key)
    setEntry((now) => (now === entry ? { error } : now))
  }
  return <SignedIn key={identity.key} {...{ identity, onSignOut, children }} />
}
