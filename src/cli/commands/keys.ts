import { type Command, Option } from 'commander'
import { FlightClient } from '../../client/client.ts'
import { type Key, type KeyRequest, Scope } from '../../contract/keys.ts'
import { gather } from '../../contract/paging.ts'
import { connect, locate } from '../connect.ts'
import { CliError } from '../errors.ts'
import { type LimitOptions, limitsOf, withLimitOptions } from '../key-limits.ts'
import { spentOfCap } from '../terminal/caps.ts'
import { answer, listing, note, printJson } from '../terminal/print.ts'
import { line, moment } from '../terminal/text.ts'

function limitsText({ models, squad, expiresAt }: Key): string {
  const hasExpired = expiresAt && Date.parse(expiresAt) <= Date.now()
  const limits = [
    models && `models ${models.join(', ')}`,
    squad && `squad ${squad}`,
    expiresAt && `${hasExpired ? 'EXPIRED' : 'expires'} ${moment(expiresAt)}`,
  ]
  return limits.filter(Boolean).join('; ')
}

function keyTable(keys: Key[]): string {
  const rows = keys.map((key) => [
    key.id,
    key.tenant,
    key.scope,
    moment(key.createdAt),
    key.issuer ? `${key.name} (console sign-in)` : key.name,
    key.lastUsedAt ? moment(key.lastUsedAt) : 'never',
    spentOfCap(key),
    limitsText(key),
  ])
  const headings = ['ID', 'TENANT', 'SCOPE', 'MADE', 'NAME', 'LAST USED', 'THIS MONTH', 'LIMITS']
  return listing(headings, rows, 'No keys.')
}

async function list({ tenant }: { tenant?: string }): Promise<void> {
  const client = await connect()
  const page = await gather((paging) => client.keys({ ...paging, tenant }))
  answer(page, () => keyTable(page.items))
}

async function create(
  options: Pick<KeyRequest, 'scope' | 'name' | 'tenant'> & LimitOptions,
): Promise<void> {
  const { scope, name, tenant } = options
  const made = await (await connect()).createKey({ scope, name, tenant, ...limitsOf(options) })
  note(line(`Made the ${made.scope} key ${made.id} in ${made.tenant}. It is shown only now.`))
  answer(made, () => made.key)
}

async function update(id: string, options: LimitOptions): Promise<void> {
  if (Object.keys(options).length === 0)
    throw new CliError('usage', 'Name a limit to change: --cap, --models, --squad or --expires.')
  const key = await (await connect()).updateKey(id, limitsOf(options))
  answer(key, () => keyTable([key]))
}

export function addKeys(program: Command): void {
  const keys = program.command('keys').description('list, create, limit or revoke keys')
  keys
    .command('list', { isDefault: true })
    .description('list bearer keys')
    .option('--tenant <name>', "another tenant's, for ADMIN_KEY")
    .action(list)
  withLimitOptions(keys.command('create'))
    .description('make a bearer key and print it')
    .addOption(new Option('--scope <scope>').choices(Scope.options).makeOptionMandatory())
    .option('--name <name>', 'who holds it; `deciders` lists these names')
    .option('--tenant <name>', 'another tenant, for ADMIN_KEY')
    .action(create)
  withLimitOptions(keys.command('update <id>'))
    .description("change a key's limits, and keep its secret")
    .option('--no-cap', 'lift the cap')
    .option('--no-models', 'allow any model')
    .option('--no-squad', 'allow any squad')
    .option('--no-expires', 'let it last until it is revoked')
    .action(update)
  keys
    .command('revoke <id>')
    .description('revoke a bearer key')
    .action(async (id: string) => {
      await (await connect()).revokeKey(id)
      answer({ id, revoked: true }, () => `Revoked ${id}.`)
    })
  keys
    .command('public')
    .description('print the public keys that verify receipts')
    .action(async () => printJson(await new FlightClient({ url: (await locate()).url }).jwks()))
}
