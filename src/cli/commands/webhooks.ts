import { type Command, Option } from 'commander'
import type { FlightClient } from '../../client/client.ts'
import {
  type Delivery,
  type Webhook,
  type WebhookEvent,
  WebhookFormat,
} from '../../contract/webhooks.ts'
import { quote, suggest } from '../../util/suggest.ts'
import { connect } from '../connect.ts'
import { CliError } from '../errors.ts'
import { readPiped, STDIN } from '../input.ts'
import { answer, listing, note } from '../terminal/print.ts'
import { line, moment } from '../terminal/text.ts'

const URL_BYTES = 8 * 1024

const shortName = (event: WebhookEvent): string => event.replace('flight.', '')

function fateOf({ at, outcome, message, nextTryAt }: Delivery): string {
  const why = outcome === 'delivered' ? '' : `. ${message}`
  return `${outcome} ${moment(at)}${why}${nextTryAt ? ` Next try ${moment(nextTryAt)}.` : ''}`
}

async function list(): Promise<void> {
  const page = await (await connect()).webhooks()
  const rows = page.items.map(({ id, name, format, events, squad, url, lastDelivery }) => [
    ...[id, name, format, events.map(shortName).join(','), squad, url],
    lastDelivery ? fateOf(lastDelivery) : 'none yet',
  ])
  const headings = ['ID', 'NAME', 'FORMAT', 'ON', 'SQUAD', 'URL', 'LAST DELIVERY']
  answer(page, () => listing(headings, rows, 'No webhooks.'))
}

interface CreateOptions {
  format?: WebhookFormat
  on?: 'waiting' | 'ended'
  name?: string
  squad?: string
}

async function create(address: string, { on, ...options }: CreateOptions): Promise<void> {
  const url = (address === STDIN ? await readPiped('an address', URL_BYTES) : address).trim()
  // The parser of addresses drops line ends, and would make one wrong address of two right ones.
  if (/\s/.test(url)) throw new CliError('usage', 'Give one address, with nothing else beside it.')
  const events = on && [`flight.${on}` as const]
  const made = await (await connect()).createWebhook({ url, events, ...options })
  note(line(`Made the ${made.format} webhook ${made.id}. Try it: flight webhooks test ${made.id}`))
  const isSigned = made.format === 'standard'
  if (isSigned) note('Its signing secret is shown only now.')
  answer(made, () => (isSigned ? made.secret : ''))
}

async function find(client: FlightClient, wanted: string): Promise<Webhook> {
  const { items } = await client.webhooks()
  const [found, twin] = items.filter(({ id, name }) => wanted === id || wanted === name)
  if (found && !twin) return found
  if (twin) throw new CliError('usage', `Several webhooks are named ${quote(wanted)}. Give an id.`)
  const hint =
    items.length > 0
      ? suggest(
          wanted,
          items.map(({ id, name }) => name ?? id),
        )
      : ''
  throw new CliError('not_found', `There is no webhook ${quote(wanted)}. ${hint}`.trim())
}

async function test(wanted: string): Promise<void> {
  const client = await connect()
  const delivery = await client.testWebhook((await find(client, wanted)).id)
  if (delivery.outcome !== 'delivered')
    throw new CliError('not_delivered', `The test notice was not delivered. ${delivery.message}`)
  answer(delivery, () => `Delivered. ${delivery.message}`)
}

async function remove(wanted: string): Promise<void> {
  const client = await connect()
  const { id } = await find(client, wanted)
  await client.deleteWebhook(id)
  answer({ id, deleted: true }, () => `Deleted ${id}.`)
}

export function addWebhooks(program: Command): void {
  const webhooks = program
    .command('webhooks')
    .description('tell a chat or a program when a flight waits or ends')
  webhooks
    .command('list', { isDefault: true })
    .description('list webhooks, each with its last delivery')
    .action(list)
  webhooks
    .command('create <url>')
    .description(
      "add a webhook; - reads the address from standard input, and keeps it out of the shell's history",
    )
    .addOption(
      new Option('--format <format>', "by default, slack for Slack's addresses").choices(
        WebhookFormat.options,
      ),
    )
    .addOption(new Option('--on <event>', 'by default, both').choices(['waiting', 'ended']))
    .option('--squad <name>', "only this squad's flights")
    .option('--name <name>', 'what to call it, such as its channel')
    .action(create)
  webhooks.command('test <id-or-name>').description('send a test notice').action(test)
  webhooks.command('delete <id-or-name>').description('delete a webhook').action(remove)
}
