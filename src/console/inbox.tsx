import type { VNode } from 'preact'
import { waitName } from '../client/labels.ts'
import type { OpenWait } from '../contract/flight.ts'
import { useLoad } from './hooks.ts'
import { href, type Place, withParams } from './router.ts'
import { useMay } from './session.ts'
import { Status, Tag } from './ui/badge.tsx'
import { PageHead, Pager, Tabs, When } from './ui/page.tsx'
import { Await, Empty, Needs } from './ui/states.tsx'

function WaitStrip({ wait }: { wait: OpenWait }): VNode {
  return (
    <a class="strip" data-tone="wait" href={href('flights', wait.flightId, { wait: wait.id })}>
      <Status of="waiting" />
      <span class="what">
        <strong>{wait.title}</strong>
        <span class="row">
          <span class="mono">{`${wait.topologyId} · ${waitName(wait)}`}</span>
          {wait.deciders && <Tag>for {wait.deciders.join(', ')}</Tag>}
        </span>
      </span>
      <span class="figures">
        <span>
          asked <When at={wait.openedAt} />, expires <When at={wait.deadline} />
        </span>
      </span>
    </a>
  )
}

const [OWN, ALL] = ['for you', 'all that waits']

export function Inbox({ params: { cursor, all } }: Place): VNode {
  const mayDecide = useMay('decide')
  const decidable = mayDecide && !all
  const page = useLoad((client) => client.waits({ cursor, decidable }), [cursor, decidable], 4000)
  const tab = (name: string): string =>
    withParams({ all: name === ALL ? 'true' : undefined, cursor: undefined })
  return (
    <>
      <PageHead
        title="Inbox"
        lead="Flights that wait for a person. Open one to read it and decide."
      />
      {mayDecide ? (
        <Tabs label="Whose" names={[OWN, ALL]} current={decidable ? OWN : ALL} to={tab} />
      ) : (
        <Needs scope="decide" to="approve or reject" />
      )}
      <Await of={page}>
        {({ items, nextCursor }) => (
          <>
            {items.length === 0 && (
              <Empty icon="inbox" title={`Nothing waits for ${decidable ? 'you' : 'a decision'}`}>
                <p>Approval gates and split votes arrive here.</p>
              </Empty>
            )}
            <div class="strips">
              {items.map((wait) => (
                <WaitStrip key={`${wait.flightId} ${wait.id}`} wait={wait} />
              ))}
            </div>
            <Pager cursor={cursor} next={nextCursor} />
          </>
        )}
      </Await>
    </>
  )
}
