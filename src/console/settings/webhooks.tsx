import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { FlightClient } from '../../client/client.ts'
import type { NewWebhook, Webhook, WebhookEvent } from '../../contract/settings.ts'
import { useDraft } from '../drafts.ts'
import { useLoad } from '../hooks.ts'
import { Confirm, Dialog, Opener } from '../ui/dialog.tsx'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { When } from '../ui/page.tsx'
import { Await } from '../ui/states.tsx'
import { Secret } from './secret.tsx'
import { About, type SettingRow, SettingTable } from './section.tsx'

const EVENTS: Record<WebhookEvent, string> = {
  'flight.ended': 'ends',
  'flight.waiting': 'waits for a person',
}

/** The path of a Slack address is its password, and a list is often on a shared screen. */
function withoutToken(url: string): string {
  const { host, pathname, search } = new URL(url)
  const path = `${pathname}${search}`
  return `${host}${path.length > 16 ? `/…${path.slice(-4)}` : path}`
}

function NewWebhookDialog(props: { onMade(made: NewWebhook): void; onClose(): void }): VNode {
  const [values, setValues, draft] = useDraft('new webhook', { url: '', events: '' })
  const bind = binder(values, setValues)
  const act = async (client: FlightClient): Promise<void> => {
    const events = values.events ? [values.events as WebhookEvent] : undefined
    props.onMade(await client.createWebhook({ url: values.url.trim(), events }))
  }
  return (
    <Dialog title="New webhook" verb="Add it" {...{ act, draft }} onClose={props.onClose}>
      <TextField
        label="Address"
        type="url"
        required
        placeholder="https://"
        hint="The operator must allow its host in ALLOWED_HOSTS."
        {...bind('url')}
      />
      <div class="fields">
        <SelectField
          label="When a flight"
          options={Object.keys(EVENTS)}
          names={EVENTS}
          blank="ends or waits"
          {...bind('events')}
        />
      </div>
    </Dialog>
  )
}

export function Webhooks(): VNode {
  const webhooks = useLoad((client) => client.webhooks(), [])
  const [made, setMade] = useState<NewWebhook[]>([])
  const row = ({ id, url, events, createdAt }: Webhook): SettingRow => ({
    key: id,
    name: withoutToken(url),
    cells: [events.map((event) => EVENTS[event]).join(' or '), <When key="made" at={createdAt} />],
    actions: (
      <Confirm
        label="Delete"
        title={`Delete the webhook to ${withoutToken(url)}?`}
        verb="Delete it"
        act={(client) => client.deleteWebhook(id).then(webhooks.reload)}
      >
        It is told of no more flights.
      </Confirm>
    ),
  })
  return (
    <>
      <About text="A webhook tells a program or a Slack channel when a flight ends or waits.">
        <Opener class="primary" label="New webhook" onClosed={webhooks.reload}>
          {(onClose) => (
            <NewWebhookDialog onMade={(one) => setMade([one, ...made])} onClose={onClose} />
          )}
        </Opener>
      </About>
      {made.map((one) => (
        <Secret
          key={one.id}
          title={`The signing secret for ${withoutToken(one.url)}`}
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
            head={['Address', 'When a flight', 'Added']}
            rows={items.map(row)}
          />
        )}
      </Await>
    </>
  )
}
