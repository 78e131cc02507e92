import { buildWorker } from './build-worker.ts'

await buildWorker('src/worker.ts', 'dist/worker', {})
