import { generateKeyPairSync, randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { VARIABLES } from '../../contract/variables.ts'

/** The secrets that an engine cannot do without: where each is kept, and how one is made. */
export const SECRETS = {
  ADMIN_KEY: { file: 'admin-key', make: (): string => randomBytes(32).toString('base64url') },
  RECEIPT_KEY: {
    file: 'receipt-key.json',
    make: (): string =>
      JSON.stringify(generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })),
  },
} as const

/** Only its owner can read the file, and nobody sees half of it. */
export async function writePrivate(path: string, text: string): Promise<void> {
  const draft = `${path}.${process.pid}`
  await writeFile(draft, text, { mode: 0o600, flush: true })
  await rename(draft, path)
}

/** The secret in a file, which is made the first time. */
export async function keptSecret(path: string, make: () => string): Promise<string> {
  if (!existsSync(path)) await writePrivate(path, make())
  return (await readFile(path, 'utf8')).trim()
}

/** The engine's variables that the shell sets, and nothing else of the shell's. */
export function givenVariables(): Record<string, string> {
  return Object.fromEntries(
    VARIABLES.flatMap((name) => {
      const value = process.env[name]?.trim()
      return value ? [[name, value]] : []
    }),
  )
}

/** What an engine on this machine runs with. */
export async function localVariables(dir: string): Promise<Record<string, string>> {
  const variables: Record<string, string> = { ...givenVariables(), DEMO: 'true' }
  for (const [name, { file, make }] of Object.entries(SECRETS)) {
    variables[name] ??= await keptSecret(join(dir, file), make)
  }
  return variables
}
