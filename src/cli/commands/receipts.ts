import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Command } from 'commander'
import type * as z from 'zod'
import { Flight } from '../../contract/flight.ts'
import { check, refusal } from '../../contract/parse.ts'
import { StoredPlan } from '../../contract/plan.ts'
import { Jwks, SignedReceipt } from '../../contract/receipt.ts'
import { connect } from '../connect.ts'
import { CliError, EXIT } from '../errors.ts'
import { readText } from '../input.ts'
import { answer, table } from '../terminal/print.ts'
import { line, shellWord } from '../terminal/text.ts'

/** Above the largest flight that the limits allow, with its escapes. */
const SAVED_BYTES = 256 * 1024 * 1024

const PATCH_FILE = 'work.patch'

async function save(id: string, folder: string = id): Promise<void> {
  const client = await connect()
  const receipt = await client.receipt(id)
  const [flight, plan, jwks, patch] = await Promise.all([
    client.flight(id),
    client.plan(id),
    client.receiptKeys(),
    receipt.receipt.patchHash && client.patch(id),
  ])
  await mkdir(folder, { recursive: true })
  if ((await readdir(folder)).length > 0) {
    throw new CliError('folder_in_use', `${folder} is not empty. Name another folder.`)
  }
  const files: Record<string, string> = {}
  for (const [name, value] of Object.entries({ receipt, flight, plan, jwks })) {
    files[name] = join(folder, `${name}.json`)
    await writeFile(files[name], `${JSON.stringify(value, null, 2)}\n`)
  }
  if (patch) {
    files.patch = join(folder, PATCH_FILE)
    await writeFile(files.patch, patch)
  }
  const command = `flight verify ${shellWord(folder)} --jwks ${shellWord(files.jwks as string)}`
  answer(files, () => `Saved. To check it with no network:\n${command}`)
}

/** The file's JSON exactly as it stands, since hashes cover fields that `schema` would drop. */
async function readJson<S extends z.ZodType>(
  path: string,
  what: string,
  schema: S,
): Promise<z.output<S>> {
  const text = await readText(path, what, SAVED_BYTES)
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch {
    throw new CliError('malformed', `${path} is not JSON.`)
  }
  const { issues } = check(schema, value)
  if (!issues) return value as z.output<S>
  throw new CliError('invalid', `${path} is not ${what}:`, refusal('invalid', issues).errors)
}

async function verify(
  path: string,
  options: { jwks: string; flight?: string; plan?: string; patch?: string },
): Promise<void> {
  const saved = (name: string): string | undefined =>
    [join(path, name)].find((file) => existsSync(file))
  const {
    flight = saved('flight.json'),
    plan = saved('plan.json'),
    patch = saved(PATCH_FILE),
  } = options
  const { verifyReceipt } = await import('../../flight-log/verify.ts')
  const { jws, receipt } = await readJson(saved('receipt.json') ?? path, 'a receipt', SignedReceipt)
  const result = await verifyReceipt({
    jws,
    receipt,
    jwks: await readJson(options.jwks, 'a set of public keys', Jwks),
    flight: flight === undefined ? undefined : await readJson(flight, 'a flight', Flight),
    plan: plan === undefined ? undefined : await readJson(plan, 'a plan', StoredPlan),
    patch: patch === undefined ? undefined : await readFile(patch),
  })
  const checked = ['signature', flight && 'flight', plan && 'plan', patch && 'patch'].filter(
    Boolean,
  )
  if (!result.valid) process.exitCode = EXIT.no
  answer({ ...result, checked }, () => {
    if (!result.valid) return ['NOT VALID', ...result.faults.map(line)].join('\n')
    return table([
      ['Valid', checked.join(', ')],
      ['Flight', `${receipt.flightId} on ${receipt.topologyId}`],
      ['Ended', `${receipt.endedAt}, ${receipt.verdict ?? receipt.status}`],
      ['Simulated', receipt.simulated ? 'YES' : 'no'],
      ...(result.imported ? [['Signed by', "AN IMPORTED KEY, which is not the engine's own"]] : []),
    ])
  })
}

export function addReceipts(program: Command): void {
  program
    .command('save <id> [folder]')
    .description(
      "write an ended flight, its plan, its patch, its receipt and the engine's public keys",
    )
    .action(save)
  program
    .command('verify')
    .description('check a receipt with no network')
    .argument('<path>', 'a folder that `flight save` wrote, or a receipt')
    .requiredOption('--jwks <file>', 'public keys that you trust, as `flight keys public` prints')
    .option('--flight <file>', 'a flight to check against the receipt')
    .option('--plan <file>', 'a plan to check against the receipt')
    .option('--patch <file>', 'a patch to check against the receipt')
    .action(verify)
}
