import type { FunctionComponent, VNode } from 'preact'
import { href, type Place } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { PageHead, Tabs } from '../ui/page.tsx'
import { Empty, Needs } from '../ui/states.tsx'
import { Routes } from './routes.tsx'
import { Seats } from './seats.tsx'
import { Templates } from './templates.tsx'

const TABS = new Map<string, FunctionComponent>([
  ['seats', Seats],
  ['routes', Routes],
  ['templates', Templates],
])

export function Settings({ id }: Place): VNode {
  const { me } = useSession()
  const Body = TABS.get(id)
  return (
    <>
      <PageHead title="Settings" lead={`They apply to every new flight of ${me.tenant}.`} />
      <Tabs
        label="Settings"
        names={[...TABS.keys()]}
        current={id}
        to={(name) => href('settings', name)}
      />
      {!useMay('admin') && <Needs scope="admin" to="change these" />}
      {Body ? <Body /> : <Empty icon="settings" title="There is no such setting" />}
    </>
  )
}
