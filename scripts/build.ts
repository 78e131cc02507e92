import { buildConsole } from './build-console.ts'
import { buildWorker } from './build-worker.ts'

await buildWorker('src/worker.ts', 'dist/worker', await buildConsole())
