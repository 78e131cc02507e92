// Lets `npm start` and `npm test` work in a fresh clone. Plain JavaScript: nothing is installed yet.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'

const packagesOf = (file) => (existsSync(file) ? JSON.parse(readFileSync(file)).packages : {})
const wanted = packagesOf('package-lock.json')
// npm writes this last, so an install that was cut short has none.
const installed = packagesOf('node_modules/.package-lock.json')

const isCurrent = Object.keys({ ...wanted[''].dependencies, ...wanted[''].devDependencies })
  .map((name) => `node_modules/${name}`)
  .every((path) => installed[path]?.version === wanted[path].version)

if (!isCurrent) {
  // No dependency needs its install script, and the build follows anyway.
  const command = 'npm ci --include=dev --ignore-scripts --no-audit --no-fund'
  process.exitCode = spawnSync(command, { shell: true, stdio: ['ignore', 2, 2] }).status ?? 1
}
