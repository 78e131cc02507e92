import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { plural } from '../../client/amounts.ts'
import { isLimited, type Key, type NewKey } from '../../contract/keys.ts'
import { everyPage } from '../../contract/paging.ts'
import { useLoad } from '../hooks.ts'
import { href, type Params } from '../router.ts'
import { useSession } from '../session.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { CapMeter } from '../ui/cap-meter.tsx'
import { Confirm, Opener } from '../ui/dialog.tsx'
import { Fold, When } from '../ui/page.tsx'
import { Await, Notice } from '../ui/states.tsx'
import { ChangeKeyDialog, NewKeyDialog } from './key-dialogs.tsx'
import { Secret } from './secret.tsx'
import { About, type SettingRow, SettingTable } from './section.tsx'

function LastUsed({ of: { lastUsedAt } }: { of: Key }): VNode {
  return lastUsedAt ? <When at={lastUsedAt} /> : <span class="muted">never</span>
}

function Expiry({ of: { expiresAt } }: { of: Key }): VNode {
  if (!expiresAt) return <span class="muted">never</span>
  return Date.parse(expiresAt) > Date.now() ? <When at={expiresAt} /> : <Status of="expired" />
}

function Revoke({ of: key, reload }: { of: Key; reload(): void }): VNode {
  const isOwn = key.id === useSession().me.keyId
  return (
    <Confirm
      label="Revoke"
      title={`Revoke ${key.issuer ? 'this sign-in' : 'the key'} of ${key.name}?`}
      verb="Revoke it"
      act={(client) => client.revokeKey(key.id).then(reload)}
    >
      {isOwn && 'This is your own key, so you will be signed out. '}
      {key.issuer
        ? 'That browser is signed out at once.'
        : 'It stops working at once, with its sign-ins. Its flights fly on, and any keys and webhooks that it made stay.'}
    </Confirm>
  )
}

interface ListProps {
  all: Key[]
  /** Another tenant than the key's own, which only the operator may see. */
  tenant?: string
  reload(): void
}

function KeyList({ all, tenant, reload }: ListProps): VNode {
  const { me } = useSession()
  const change = (key: Key, onClose: () => void): VNode => (
    <ChangeKeyDialog of={key} isOwn={key.id === me.keyId} onClose={onClose} />
  )
  const keyRow = (key: Key): SettingRow => ({
    key: key.id,
    name: (
      <span class="row" title={key.id}>
        {key.name} {key.id === me.keyId && <Tag>you</Tag>}
      </span>
    ),
    cells: [
      key.scope,
      [key.squad && `squad ${key.squad}`, ...(key.models ?? [])].filter(Boolean).join(', '),
      <a key="spend" href={href('spend', '', { keyId: key.id, tenant })}>
        <CapMeter cap={key} />
      </a>,
      <LastUsed key="used" of={key} />,
      <Expiry key="expiry" of={key} />,
    ],
    actions: (
      <>
        {!isLimited(me) && (
          <Opener label="Change" onClosed={reload}>
            {(onClose) => change(key, onClose)}
          </Opener>
        )}
        <Revoke of={key} reload={reload} />
      </>
    ),
  })
  const signInRow = (key: Key): SettingRow => ({
    key: key.id,
    name: key.name,
    cells: [<When key="made" at={key.createdAt} />, <LastUsed key="used" of={key} />],
    actions: <Revoke of={key} reload={reload} />,
  })
  const signIns = all.filter(({ issuer }) => issuer)
  return (
    <>
      <SettingTable
        noun="key"
        head={['Name', 'Scope', 'Only for', 'This month', 'Last used', 'Expires']}
        rows={all.filter(({ issuer }) => !issuer).map(keyRow)}
      />
      {signIns.length > 0 && (
        <Fold summary={`${plural(signIns.length, 'browser')} signed in by a console link`}>
          <SettingTable
            noun="sign-in"
            head={['Name', 'Signed in', 'Last used']}
            rows={signIns.map(signInRow)}
          />
        </Fold>
      )}
    </>
  )
}

export function Keys({ params: { tenant } }: { params: Params }): VNode {
  const { me } = useSession()
  const keys = useLoad((client) => everyPage((page) => client.keys({ ...page, tenant })), [tenant])
  const [made, setMade] = useState<NewKey[]>([])
  const whose = tenant ?? me.tenant
  return (
    <>
      <About text={`Give each person and program of ${whose} a key of its own.`}>
        {!isLimited(me) && (
          <Opener class="primary" label="New key" onClosed={keys.reload}>
            {(onClose) => (
              <NewKeyDialog
                tenant={whose}
                names={keys.value?.map(({ name }) => name) ?? []}
                onMade={(key) => setMade([key, ...made])}
                onClose={onClose}
              />
            )}
          </Opener>
        )}
      </About>
      {isLimited(me) && <Notice title="Your key has limits, so it cannot make or change keys." />}
      {made.map((one) => (
        <Secret
          key={one.id}
          title={`The key of ${one.name}`}
          secret={one.key}
          onDone={() => setMade(made.filter((other) => other !== one))}
        >
          {one.scope !== 'runner' && `It signs in at ${location.origin}.`}
        </Secret>
      ))}
      <Await of={keys}>{(all) => <KeyList {...{ all, tenant }} reload={keys.reload} />}</Await>
    </>
  )
}
