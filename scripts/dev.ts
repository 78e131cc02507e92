import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { execa } from 'execa'
import { localVariables, SECRETS, writePrivate } from '../src/cli/local/secrets.ts'

const DIR = join('.flight', 'dev')

/** Wrangler's reader has no escape for a quote, and expands `$NAME` even inside one. */
function envLine([name, value]: [string, string]): string {
  const mark = ["'", '`'].find((quote) => !value.includes(quote))
  if (!mark) throw new Error(`${name} holds both ' and \`, which an env file cannot carry.`)
  return `${name}=${mark}${value.replaceAll('$', '\\$')}${mark}\n`
}

await mkdir(DIR, { recursive: true, mode: 0o700 })
const envFile = join(DIR, 'variables.env')
await writePrivate(
  envFile,
  Object.entries(await localVariables(DIR))
    .map(envLine)
    .join(''),
)

const wrangler = execa({ preferLocal: true, stdio: 'inherit', reject: false })
// With no input to ask, it migrates without a prompt.
const migrated = await wrangler({
  stdio: ['ignore', 'inherit', 'inherit'],
})`wrangler d1 migrations apply DB --local`
if (migrated.failed) process.exit(1)

const keyFile = join(DIR, SECRETS.ADMIN_KEY.file)
console.log(`\nThe key is ${process.env.ADMIN_KEY ? 'your ADMIN_KEY' : `in ${keyFile}`}.\n`)
const dev = await wrangler`wrangler dev --env-file ${envFile} ${process.argv.slice(2)}`
process.exitCode = dev.exitCode ?? 0
