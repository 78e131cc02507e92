import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { DryRun } from '../../contract/flight.ts'
import { everyPage } from '../../contract/paging.ts'
import { Planner, plannerId } from '../../contract/requests.ts'
import type { Seat } from '../../contract/settings.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { given, numberOf } from '../format.ts'
import { TopologyGraph } from '../graph/topology-graph.tsx'
import { useAction, useLoad } from '../hooks.ts'
import { go, href, type Params, type Place, withParams } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { Simulated } from '../ui/badge.tsx'
import { OwnCaps } from '../ui/cap-meter.tsx'
import { DraftNotice } from '../ui/draft-notice.tsx'
import { binder, Form, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead, Tabs } from '../ui/page.tsx'
import { Await, Failure, Needs } from '../ui/states.tsx'
import { Options } from './options.tsx'
import { requestOf, seatsOf, ULTRA_STAGES } from './order.ts'
import { type Choice, choiceOf, ownFirst, Picker } from './picker.tsx'
import { loadPinned } from './pinned.ts'
import { Preview } from './preview.tsx'
import { Sources } from './sources.tsx'
import { useOrder } from './use-order.ts'

const BY_ROUTE: Choice = {
  value: '',
  name: 'Let the routes choose',
  note: 'By squad, project, priority and label. With no match, one agent flies alone.',
  figures: 'Preview shows which',
}

interface Props {
  listed: StoredTopology[]
  stored: Seat[]
  params: Params
}

function LaunchForm({ listed, stored, params }: Props): VNode {
  const { me } = useSession()
  const { order, setOrder, sources, setSources, draft } = useOrder(params)
  const { run, busy, error } = useAction()
  const planner = Planner.safeParse(params.ultra).data
  const topologyId = planner ? plannerId(planner) : params.topology
  const [preview, setPreview] = useState<{ of: string; plan: DryRun }>()
  const summary = useRef<HTMLDivElement>(null)
  useEffect(() => {
    if (preview) summary.current?.scrollIntoView({ block: 'nearest' })
  }, [preview])

  const pinned = useLoad((client) => loadPinned(client, topologyId, listed), [topologyId])
  const topologies = [...listed, ...(pinned.value ?? [])]
  const named = (id?: string): StoredTopology[] => topologies.filter((one) => one.id === id)
  const [topology] = named(topologyId)
  const stages = [topologyId, ...(planner ? ULTRA_STAGES : [])].flatMap(named)
  const seats = seatsOf(stages, topologies, stored, given(order.model) ?? me.defaultModel)
  const choices = planner
    ? Planner.options.flatMap((name) => named(plannerId(name)).map((one) => choiceOf(one, name)))
    : [
        BY_ROUTE,
        ...[...new Set([...listed, ...named(topologyId)])]
          .sort(ownFirst)
          .map((one) => choiceOf(one)),
      ]
  // Until a pinned version has come its seats are unknown, and what was typed in them would be lost.
  const isReady = !busy && pinned.value !== undefined
  const bind = binder(order, setOrder)

  const submit = (button?: string): Promise<void> =>
    run(async (client) => {
      const request = requestOf(order, sources, seats, me.defaultModel)
      const [ultra, plain] = [
        { ...request, topology: planner },
        { ...request, topologyId, rounds: numberOf(order.rounds) },
      ]
      if (button === 'preview') {
        const plan = await (planner ? client.dryRunUltra(ultra) : client.dryRun(plain))
        return setPreview({ of: draft.revision, plan })
      }
      const options = { idempotencyKey: draft.revision }
      const { id } = await (planner ? client.ultra(ultra, options) : client.launch(plain, options))
      draft.discard()
      go(href('flights', id))
    })

  return (
    <Form class="launch" error={error} onSubmit={submit}>
      <div class="stack">
        <DraftNotice of={draft} />
        <div class="card">
          <TextField
            label="Task"
            rows={4}
            required
            placeholder="What should the agents do?"
            {...bind('task')}
          />
          <Sources sources={sources} onChange={setSources} />
        </div>
        <Picker
          legend={planner ? 'How it is planned' : 'Topology'}
          choices={choices}
          chosen={planner ?? topologyId ?? ''}
          onChoose={(value) =>
            location.replace(withParams({ [planner ? 'ultra' : 'topology']: value }))
          }
        />
        <Options {...{ order, setOrder, seats, topology }} isUltra={planner !== undefined} />
      </div>
      <div class="card summary" ref={summary}>
        <header>
          <h2>{topology?.name ?? topologyId ?? BY_ROUTE.name}</h2>
          {me.simulated && <Simulated />}
        </header>
        <p class="muted">
          {planner
            ? 'Research, if there is something to research; then this planning; then two independent judges. Preview shows which will fly.'
            : (topology?.description ?? (!topologyId && BY_ROUTE.note))}
        </p>
        <div class="row">
          <button type="submit" value="preview" disabled={!isReady}>
            Preview
          </button>
          <button type="submit" value="launch" class="primary" disabled={!isReady}>
            <Icon name="launch" />
            Launch
          </button>
        </div>
        <Failure error={error} />
        <Failure error={pinned.error} />
        <OwnCaps />
        {preview?.of === draft.revision ? (
          <Preview plan={preview.plan} />
        ) : (
          topology && <TopologyGraph topology={topology} />
        )}
      </div>
    </Form>
  )
}

export function Launch({ params }: Place): VNode {
  const setup = useLoad(
    (client) =>
      Promise.all([
        everyPage((page) => client.topologies(page)),
        everyPage((page) => client.seats(page)),
      ]),
    [],
  )
  return (
    <>
      <PageHead title="Launch" lead="Give a task to a graph of agents." />
      <Tabs
        label="What to launch"
        names={['flight', 'ultra plan']}
        current={params.ultra ? 'ultra plan' : 'flight'}
        to={(name) => withParams({ ultra: name === 'flight' ? undefined : 'duel' })}
      />
      {useMay('fly') ? (
        <Await of={setup}>
          {([listed, stored]) => <LaunchForm {...{ listed, stored, params }} />}
        </Await>
      ) : (
        <Needs scope="fly" to="launch a flight" />
      )}
    </>
  )
}
