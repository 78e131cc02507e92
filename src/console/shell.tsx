import type { FunctionComponent, VNode } from 'preact'
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { messageOf } from '../util/text.ts'
import { FlightList } from './flights/list.tsx'
import { useLoad } from './hooks.ts'
import { Inbox } from './inbox.tsx'
import { href, type Place, usePlace } from './router.ts'
import { useMay, useSession } from './session.ts'
import { applyTheme, storedTheme, THEMES, type Theme } from './theme.ts'
import { Brand, Icon, type IconName } from './ui/icon.tsx'
import { Empty, Failure, Loading, Notice } from './ui/states.tsx'
import { useScrollMemory } from './use-scroll-memory.ts'

type View = FunctionComponent<Place>

/** By section, with a slash if the address has an id. Graphs, Markdown and YAML load on demand. */
const VIEWS = new Map<string, () => Promise<View>>([
  ['flights', async () => FlightList],
  ['flights/', async () => (await import('./flights/view.tsx')).FlightView],
  ['launch', async () => (await import('./launch/view.tsx')).Launch],
  ['inbox', async () => Inbox],
  ['trials', async () => (await import('./trials/list.tsx')).TrialList],
  ['trials/', async () => (await import('./trials/view.tsx')).TrialView],
  ['new-trial', async () => (await import('./trials/new.tsx')).NewTrial],
  ['spend', async () => (await import('./spend/view.tsx')).Spend],
  ['topologies', async () => (await import('./topologies/list.tsx')).TopologyList],
  ['topologies/', async () => (await import('./topologies/view.tsx')).TopologyView],
  ['new-topology', async () => (await import('./topologies/new.tsx')).NewTopology],
  ['settings/', async () => (await import('./settings/view.tsx')).Settings],
])

const NAV: [section: IconName, label: string, id?: string][] = [
  ['launch', 'Launch'],
  ['flights', 'Flights'],
  ['inbox', 'Inbox'],
  ['trials', 'Trials'],
  ['spend', 'Spend'],
  ['topologies', 'Topologies'],
  ['settings', 'Settings', 'seats'],
]

/** The entry of `NAV` that a page without its own is under. */
const SECTIONS = new Map([
  ['new-topology', 'topologies'],
  ['new-trial', 'trials'],
])

function Outlet({ place }: { place: Place }): VNode {
  const open = VIEWS.get(`${place.section}${place.id && '/'}`)
  const { value: View, error } = useLoad(async () => open?.(), [])
  const [crash] = useErrorBoundary()
  const { reconnects } = useSession()
  // A browser never asks again for a script that it failed to fetch.
  useEffect(() => {
    if (error) location.reload()
  }, [reconnects])
  const failure = crash ? new Error(`This page broke: ${messageOf(crash)}`) : error
  if (failure) return <Failure error={failure} retry={() => location.reload()} />
  if (View) return <View {...place} />
  if (open) return <Loading />
  return (
    <Empty title="There is no such page">
      <a href={href('flights')}>Go to the flights</a>
    </Empty>
  )
}

function Account(): VNode {
  const { me, signOut } = useSession()
  const [theme, setTheme] = useState(storedTheme)
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length] as Theme
  const change = (): void => {
    applyTheme(next)
    setTheme(next)
  }
  return (
    <div class="account">
      <p>
        <strong>{me.name}</strong>
        <span>{`${me.tenant} · ${me.scope}`}</span>
      </p>
      <button type="button" onClick={change} title={`Theme: ${theme}. Change to ${next}`}>
        <Icon name={theme} />
      </button>
      <button type="button" onClick={() => signOut()} title="Sign out">
        <Icon name="exit" />
      </button>
    </div>
  )
}

export function Shell(): VNode {
  const { me, isOffline } = useSession()
  const place = usePlace()
  const main = useRef<HTMLElement>(null)
  const page = `${place.section}/${place.id}`
  const current = SECTIONS.get(place.section) ?? place.section
  // Those who decide are told how much waits for them, and the others how much waits at all.
  const decidable = useMay('decide') || undefined
  const { value: waits, reload } = useLoad((client) => client.waits({ decidable }), [], 5000)
  const waiting = waits?.items.length ? `${waits.items.length}${waits.nextCursor ? '+' : ''}` : ''
  useEffect(reload, [current])
  useScrollMemory(page, place)
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [page])
  return (
    <div class="shell">
      <header class="rail">
        <a href={href('flights')}>
          <Brand />
        </a>
        <nav aria-label="Sections">
          {NAV.map(([section, label, id]) => (
            <a key={section} href={href(section, id)} aria-current={section === current && 'page'}>
              <Icon name={section} />
              {label}
              {section === 'inbox' && waiting && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        {me.simulated && (
          <p class="condition">
            <strong>Simulator</strong>
            <span>No model is called. Set a provider's key to fly for real.</span>
          </p>
        )}
        <Account />
      </header>
      <main ref={main} tabIndex={-1}>
        {isOffline && (
          <div class="offline">
            <Notice tone="warn" title="Offline">
              <p>The engine does not answer. This page catches up when it is back.</p>
            </Notice>
          </div>
        )}
        <Outlet key={page} place={place} />
      </main>
    </div>
  )
}
