import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { DryRun } from '../../contract/flight.ts'
import { everyPage } from '../../contract/paging.ts'
import { Planner, plannerId } from '../../contract/requests.ts'
import type { Seat } from '../../contract/settings.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { randomHex } from '../../util/hash.ts'
import { useDraft } from '../drafts.ts'
import { given } from '../format.ts'
import { TopologyGraph } from '../graph/topology-graph.tsx'
import { useAction, useLoad } from '../hooks.ts'
import { go, href, type Params, type Place, withParams } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { Simulated } from '../ui/badge.tsx'
import { binder, Form, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead, Tabs } from '../ui/page.tsx'
import { Await, Failure, Needs } from '../ui/states.tsx'
import { Options } from './options.tsx'
import { BLANK_ORDER, requestOf, seatsOf, ultraStages } from './order.ts'
import { type Choice, choiceOf, ownFirst, Picker } from './picker.tsx'
import { Preview } from './preview.tsx'
import { Sources } from './sources.tsx'

const BY_ROUTE: Choice = {
  value: '',
  name: 'Let the routes choose',
  note: 'By squad, project, priority and label. With no match, one agent flies alone.',
  figures: 'Preview shows which',
}

interface Props {
  topologies: StoredTopology[]
  stored: Seat[]
  params: Params
}

function LaunchForm({ topologies, stored, params }: Props): VNode {
  const { me } = useSession()
  const [order, setOrder, { discard }] = useDraft('launch', BLANK_ORDER)
  const { run, busy, error } = useAction()
  const planner = Planner.safeParse(params.ultra).data
  const topologyId = planner ? plannerId(planner) : params.topology
  // One key for each state of the form: pressing Launch again after a lost answer pays nothing.
  const idempotencyKey = useMemo(() => randomHex(16), [order, planner, topologyId])
  const [preview, setPreview] = useState<{ of: string; plan: DryRun }>()

  const named = (id?: string): StoredTopology[] => topologies.filter((one) => one.id === id)
  const stages = [topologyId, ...(planner ? ultraStages(order) : [])].flatMap(named)
  const [topology] = stages
  const seats = seatsOf(stages, topologies, stored, given(order.model) ?? me.defaultModel)
  const choices = planner
    ? Planner.options.flatMap((name) => named(plannerId(name)).map((one) => choiceOf(one, name)))
    : [BY_ROUTE, ...topologies.toSorted(ownFirst).map((one) => choiceOf(one))]
  const bind = binder(order, setOrder)

  const submit = (button?: string): Promise<void> =>
    run(async (client) => {
      const request = requestOf(order, seats, me.defaultModel)
      const [ultra, plain] = [
        { ...request, topology: planner },
        { ...request, topologyId },
      ]
      if (button === 'preview') {
        const plan = await (planner ? client.dryRunUltra(ultra) : client.dryRun(plain))
        return setPreview({ of: idempotencyKey, plan })
      }
      const options = { idempotencyKey }
      const { id } = await (planner ? client.ultra(ultra, options) : client.launch(plain, options))
      discard()
      go(href('flights', id))
    })

  return (
    <Form class="launch" error={error} onSubmit={submit}>
      <div class="stack">
        <div class="card">
          <TextField
            label="Task"
            rows={4}
            required
            placeholder="What should the agents do?"
            {...bind('task')}
          />
          <Sources
            sources={order.sources}
            onChange={(sources) => setOrder({ ...order, sources })}
          />
        </div>
        <Picker
          legend={planner ? 'How it is planned' : 'Topology'}
          choices={choices}
          chosen={planner ?? topologyId ?? ''}
          onChoose={(value) =>
            location.replace(withParams({ [planner ? 'ultra' : 'topology']: value }))
          }
        />
        <Options {...{ order, setOrder, seats }} />
      </div>
      <div class="card summary">
        <header>
          <h2>{topology?.name ?? topologyId ?? BY_ROUTE.name}</h2>
          {me.simulated && <Simulated />}
        </header>
        <p class="muted">
          {planner
            ? 'Research on your sources comes first, then this planning, then two independent judges.'
            : (topology?.description ?? (!topologyId && BY_ROUTE.note))}
        </p>
        <div class="row">
          <button type="submit" value="preview" disabled={busy}>
            Preview
          </button>
          <button type="submit" value="launch" class="primary" disabled={busy}>
            <Icon name="launch" />
            Launch
          </button>
        </div>
        <Failure error={error} />
        {preview?.of === idempotencyKey ? (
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
          {([topologies, stored]) => <LaunchForm {...{ topologies, stored, params }} />}
        </Await>
      ) : (
        <Needs scope="fly" to="launch a flight" />
      )}
    </>
  )
}
