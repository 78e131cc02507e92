import { execFileSync } from 'node:child_process'
import { readdirSync, writeFileSync } from 'node:fs'
import { pendingSeed } from './presets.ts'

// Adds a migration if `presets/` has changed. Applied migrations are never rewritten.
const seed = pendingSeed(Date.now())
if (seed) {
  execFileSync('npx', ['drizzle-kit', 'generate', '--custom', '--name', 'presets'], {
    stdio: 'inherit',
  })
  const file = readdirSync('migrations')
    .filter((name) => name.endsWith('.sql'))
    .sort()
    .at(-1)
  writeFileSync(`migrations/${file}`, seed)
} else {
  console.log('The migrations already seed every preset as it stands.')
}
