import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { cost, elapsed, plural } from '../../client/amounts.ts'
import { FlightStatus, type FlightSummary, Verdict } from '../../contract/flight.ts'
import type { FlightQuery } from '../../contract/requests.ts'
import { Tags } from '../../contract/settings.ts'
import { outcomeOf } from '../../flight-log/unchecked.ts'
import { useLoad } from '../hooks.ts'
import { href, type Place, withParams } from '../router.ts'
import { useMay } from '../session.ts'
import { FlightTags, Status, toneOf } from '../ui/badge.tsx'
import { Filters, useAddressFields } from '../ui/filters.tsx'
import { type Bound, SelectField, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead, Pager, Tabs, When } from '../ui/page.tsx'
import { Await, Empty, Notice } from '../ui/states.tsx'
import { TagFields } from '../ui/tag-fields.tsx'

const FILTERS = [...Object.keys(Tags.shape), 'topologyId', 'verdict', 'trial', 'from', 'to']

function filterFields(bind: (name: string) => Bound): VNode {
  return (
    <>
      <TextField label="Topology" placeholder="Any" {...bind('topologyId')} />
      {bind('trial').value && <TextField label="Trial" {...bind('trial')} />}
      <TagFields bind={bind} blank="Any" />
      <SelectField label="Verdict" blank="Any" options={Verdict.options} {...bind('verdict')} />
      <TextField label="Ended from (UTC)" type="date" {...bind('from')} />
      <TextField label="Ended to (UTC)" type="date" {...bind('to')} />
    </>
  )
}

function Strip({ flight }: { flight: FlightSummary }): VNode {
  const state = outcomeOf(flight)
  return (
    <a class="strip" data-tone={toneOf(state)} href={href('flights', flight.id)}>
      <Status of={state} />
      <span class="what">
        <strong>{flight.title}</strong>
        <span class="row">
          <span class="mono">{flight.topologyId}</span>
          <FlightTags flight={flight} />
          {flight.launchedBy && <small>by {flight.launchedBy.name}</small>}
        </span>
      </span>
      <span class="figures">
        {flight.endedAt && <span>{elapsed(flight.createdAt, flight.endedAt)}</span>}
        {flight.endedAt && <span>{cost(flight.usage)}</span>}
        <When at={flight.createdAt} />
      </span>
    </a>
  )
}

export function FlightList({ section, params }: Place): VNode {
  const given = [...FILTERS, 'q', 'status', 'cursor'].filter((name) => params[name]?.trim())
  const query = Object.fromEntries(given.map((name) => [name, params[name]?.trim()])) as FlightQuery
  const page = useLoad((client) => client.flights(query), [JSON.stringify(query)], 4000)
  const filters = FILTERS.filter((name) => params[name]).length
  const [filtering, setFiltering] = useState(filters > 0)
  const search = useAddressFields(params)('q')
  const launch = useMay('fly') && (
    <a class="button primary" href={href('launch')}>
      <Icon name="launch" />
      Launch a flight
    </a>
  )
  return (
    <>
      <PageHead title="Flights" lead="Newest first. The list keeps itself up to date.">
        <button type="button" aria-expanded={filtering} onClick={() => setFiltering(!filtering)}>
          Filters{filters > 0 && ` (${filters})`}
        </button>
        {launch}
      </PageHead>
      <input
        type="search"
        aria-label="Search"
        placeholder="Search by words of a task"
        value={search.value ?? ''}
        onInput={({ currentTarget }) => search.onValue(currentTarget.value)}
      />
      {filtering && <Filters {...{ section, params }}>{filterFields}</Filters>}
      <Tabs
        label="Status"
        names={['all', ...FlightStatus.options]}
        current={params.status ?? 'all'}
        to={(name) => withParams({ status: name === 'all' ? undefined : name, cursor: undefined })}
      />
      <Await of={page}>
        {({ items, nextCursor, unsearched }) => (
          <>
            {!!unsearched && (
              <Notice tone="warn">
                <p>{`The search leaves out ${plural(unsearched, 'flight')}, not yet indexed.`}</p>
              </Notice>
            )}
            {items.length === 0 && given.length > 0 && (
              <Empty icon="flights" title="No flight matches">
                <a href={href('flights')}>Clear the filters</a>
              </Empty>
            )}
            {items.length === 0 && given.length === 0 && (
              <Empty title="Nothing has flown yet">
                <p>Give a task to a graph of agents, watch them work, and get a signed receipt.</p>
                {launch}
              </Empty>
            )}
            <div class="strips">
              {items.map((flight) => (
                <Strip key={flight.id} flight={flight} />
              ))}
            </div>
            <Pager cursor={params.cursor} next={nextCursor} />
          </>
        )}
      </Await>
    </>
  )
}
