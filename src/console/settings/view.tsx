import type { FunctionComponent, VNode } from 'preact'
import { href, type Params, type Place } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { PageHead, Tabs } from '../ui/page.tsx'
import { Empty, Needs } from '../ui/states.tsx'
import { Caps } from './caps.tsx'
import { Keys } from './keys.tsx'
import { Routes } from './routes.tsx'
import { Seats } from './seats.tsx'
import { Templates } from './templates.tsx'
import { Webhooks } from './webhooks.tsx'

interface Tab {
  Body: FunctionComponent<{ params: Params }>
  /** What only an admin may do there. */
  adminOnly?: 'see' | 'change'
}

const TABS = new Map<string, Tab>([
  ['seats', { Body: Seats, adminOnly: 'change' }],
  ['routes', { Body: Routes, adminOnly: 'change' }],
  ['templates', { Body: Templates, adminOnly: 'change' }],
  ['keys', { Body: Keys, adminOnly: 'see' }],
  ['caps', { Body: Caps }],
  ['webhooks', { Body: Webhooks, adminOnly: 'see' }],
])

export function Settings({ id, params }: Place): VNode {
  const { me } = useSession()
  const { Body, adminOnly } = TABS.get(id) ?? {}
  const barred = !useMay('admin') && adminOnly
  return (
    <>
      <PageHead title="Settings" lead={`For everybody in ${params.tenant ?? me.tenant}.`} />
      <Tabs
        label="Settings"
        names={[...TABS.keys()]}
        current={id}
        to={(name) => href('settings', name)}
      />
      {barred && <Needs scope="admin" to={`${barred} these`} />}
      {Body && barred !== 'see' && <Body params={params} />}
      {!Body && <Empty icon="settings" title="There is no such setting" />}
    </>
  )
}
