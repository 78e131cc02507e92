import { writeFile } from 'node:fs/promises'
import { topologyJsonSchema } from '../src/contract/topology-schema.ts'
import { buildCli, buildClient } from './build-cli.ts'
import { buildConsole } from './build-console.ts'
import { buildWorker } from './build-worker.ts'

await Promise.all([
  buildCli(),
  buildClient(),
  buildConsole().then((files) => buildWorker('src/worker.ts', 'dist/worker', files)),
])
await writeFile('dist/topology.schema.json', `${JSON.stringify(topologyJsonSchema(), null, 2)}\n`)
