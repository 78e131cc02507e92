import { buildConsole } from '../../scripts/build-console.ts'
import { buildWorker } from '../../scripts/build-worker.ts'

export default async function setup() {
  await buildWorker('test/support/worker.ts', '.wrangler/test-worker', await buildConsole())
}
