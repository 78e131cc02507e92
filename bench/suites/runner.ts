import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { FlightClient } from '../../src/client/index.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf, TASK, TO_THE_END } from '../engine/fly.ts'
import { flight, serve, stopAfterwards } from '../engine/serve.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { typical } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

const ANSWER = 'done'

async function flyAgent({ client }: Engine, agent: string, task: string): Promise<string> {
  const request = { task, topologyId: 'solo-v1', seats: { worker: { agent } } }
  return resultOf(await client.launch(request, TO_THE_END)).trim()
}

/** From sending a launch until a runner that was already waiting holds the lease. */
async function pickUp(engine: Engine, task: string, count: number): Promise<number> {
  const runner = new FlightClient({ url: engine.url, key: await engine.keyFor('runner') })
  const times: number[] = []
  while (times.length < count) {
    const claim = runner.claim(['by-hand'], { wait: 30 })
    await sleep(50)
    const from = performance.now()
    const landing = flyAgent(engine, 'by-hand', task)
    const lease = await claim
    times.push(performance.now() - from)
    assert(lease, 'no lease came')
    await runner.complete({ leaseToken: lease.leaseToken, output: ANSWER })
    assert.equal(await landing, ANSWER)
  }
  return median(times)
}

async function startRunner(bench: Bench, engine: Engine): Promise<void> {
  const config = join(bench.folder(), 'runner.json')
  const command = ['sh', '-c', `cat > /dev/null; echo ${ANSWER}`]
  writeFileSync(config, JSON.stringify({ agents: { shell: { command } } }))
  const env = { FLIGHT_URL: engine.url, FLIGHT_KEY: await engine.keyFor('runner') }
  stopAfterwards(bench, flight(['runner', config], env))
}

export const runner: Suite = async (bench) => {
  const engine = await serve(bench)
  await startRunner(bench, engine)
  await flyAgent(engine, 'shell', TASK)
  const count = bench.size(15, 5)
  const rows = []
  for (const [name, task] of Object.entries({ Small: TASK, '1 MiB': prose(2 ** 20) })) {
    const whole = await typical({ count }, () => flyAgent(engine, 'shell', task), ANSWER)
    rows.push([name, await pickUp(engine, task, count), whole])
  }
  return table(['Task', 'Launch to lease, ms', 'Whole flight through `flight runner`, ms'], rows)
}
