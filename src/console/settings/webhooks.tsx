import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { FlightClient } from '../../client/client.ts'
import type { NewWebhook, Webhook, WebhookEvent, WebhookFormat } from '../../contract/webhooks.ts'
import { useDraft } from '../drafts.ts'
import { given } from '../format.ts'
import { useAction, useLoad } from '../hooks.ts'
import { Status } from '../ui/badge.tsx'
import { Confirm, Dialog, Opener } from '../ui/dialog.tsx'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { When } from '../ui/page.tsx'
import { Await, Failure } from '../ui/states.tsx'
import { Secret } from './secret.tsx'
import { About, type SettingRow, SettingTable } from './section.tsx'

const EVENTS: Record<WebhookEvent, string> = {
  'flight.ended': 'ends',
  'flight.waiting': 'waits for a person',
}

const FORMATS: Record<WebhookFormat, string> = { standard: 'Signed JSON', slack: 'Slack message' }

const BLANK = { name: '', format: '', events: '', squad: '' }

function NewWebhookDialog(props: { onMade(made: NewWebhook): void; onClose(): void }): VNode {
  const [values, setValues, draft] = useDraft('new webhook', BLANK)
  // A chat's address is its password, so it is kept out of the draft.
  const [url, setUrl] = useState('')
  const bind = binder(values, setValues)
  const act = async (client: FlightClient): Promise<void> => {
    const request = {
      url: url.trim(),
      name: given(values.name),
      squad: given(values.squad),
      format: given(values.format) as WebhookFormat | undefined,
      events: values.events ? [values.events as WebhookEvent] : undefined,
    }
    props.onMade(await client.createWebhook(request))
  }
  return (
    <Dialog title="New webhook" verb="Add it" {...{ act, draft }} onClose={props.onClose}>
      <TextField
        label="Address"
        path="url"
        type="url"
        required
        placeholder="https://"
        hint="Its host must be in the operator's ALLOWED_HOSTS. It is not kept if you go back."
        value={url}
        onValue={setUrl}
      />
      <div class="fields">
        <TextField label="Name" placeholder="Such as its channel" {...bind('name')} />
        <SelectField
          label="Sends"
          options={Object.keys(FORMATS)}
          names={FORMATS}
          blank="What suits the address"
          {...bind('format')}
        />
      </div>
      <div class="fields">
        <SelectField
          label="When a flight"
          options={Object.keys(EVENTS)}
          names={EVENTS}
          blank="ends or waits"
          {...bind('events')}
        />
        <TextField label="Of the squad" placeholder="Any" {...bind('squad')} />
      </div>
    </Dialog>
  )
}

function LastDelivery({ of: { lastDelivery } }: { of: Webhook }): VNode {
  if (!lastDelivery) return <span class="muted">none yet</span>
  const { outcome, at, message, nextTryAt } = lastDelivery
  return (
    <span role="status">
      <Status of={outcome} /> <When at={at} />
      {outcome !== 'delivered' && <small class="muted">{message}</small>}
      {nextTryAt && (
        <small class="muted">
          Next try <When at={nextTryAt} />
        </small>
      )}
    </span>
  )
}

function Actions({ of: { id, name, url }, reload }: { of: Webhook; reload(): void }): VNode {
  const { run, busy, error } = useAction()
  const test = (): Promise<void> => run((client) => client.testWebhook(id).then(reload))
  return (
    <>
      <Failure error={error} />
      <button type="button" aria-busy={busy} onClick={test}>
        Test
      </button>
      <Confirm
        label="Delete"
        title={`Delete the webhook ${name ?? `to ${url}`}?`}
        verb="Delete it"
        act={(client) => client.deleteWebhook(id).then(reload)}
      >
        It is told of no more flights.
      </Confirm>
    </>
  )
}

export function Webhooks(): VNode {
  const webhooks = useLoad((client) => client.webhooks(), [], 15_000)
  const [made, setMade] = useState<NewWebhook[]>([])
  // A chat checks no signature, so its secret is of no use.
  const onMade = (one: NewWebhook): unknown => one.format === 'standard' && setMade([one, ...made])
  const row = (webhook: Webhook): SettingRow => {
    const { id, name, url, format, events, squad } = webhook
    return {
      key: id,
      name: (
        <>
          {name}
          <small class="mono address">{url}</small>
        </>
      ),
      cells: [
        FORMATS[format],
        events.map((event) => EVENTS[event]).join(' or '),
        squad,
        <LastDelivery key="last" of={webhook} />,
      ],
      actions: <Actions of={webhook} reload={webhooks.reload} />,
    }
  }
  return (
    <>
      <About text="A webhook tells a program or a Slack channel when a flight ends or waits.">
        <Opener class="primary" label="New webhook" onClosed={webhooks.reload}>
          {(onClose) => <NewWebhookDialog {...{ onMade, onClose }} />}
        </Opener>
      </About>
      {made.map((one) => (
        <Secret
          key={one.id}
          title={`The signing secret of ${one.name ?? one.url}`}
          secret={one.secret}
          onDone={() => setMade(made.filter((other) => other !== one))}
        >
          The receiver checks each delivery with it, by Standard Webhooks.
        </Secret>
      ))}
      <Await of={webhooks}>
        {({ items }) => (
          <SettingTable
            noun="webhook"
            head={['Webhook', 'Sends', 'When a flight', 'Squad', 'Last delivery']}
            rows={items.map(row)}
          />
        )}
      </Await>
    </>
  )
}
