// What a durable debate asks of the runtime, with no engine: no checks, prompts or receipt.
import { DurableObject } from 'cloudflare:workers'
import { createParser } from 'eventsource-parser'
import { Batches } from '../../src/providers/batches.ts'

interface Env {
  DB: D1Database
  FLIGHTS: DurableObjectNamespace<FlightObject>
}

interface Errand {
  /** An index into `STEPS`. */
  step: number
  url: string
  model: string
}

const PLAN = 'x'.repeat(12_000)

async function inBatches(body: ReadableStream, feed: (text: string) => void): Promise<void> {
  const [batches, decoder] = [new Batches(body), new TextDecoder()]
  for (let bytes = await batches.next(); bytes; bytes = await batches.next())
    feed(decoder.decode(bytes, { stream: true }))
}

async function call({ step, url, model }: Errand): Promise<string> {
  const body = JSON.stringify({ model, stream: true, messages: [] })
  const response = await fetch(`${url}/chat/completions`, { method: 'POST', body })
  let text = ''
  const { feed } = createParser({
    onEvent({ data }): void {
      if (data !== '[DONE]') text += JSON.parse(data).choices[0]?.delta.content ?? ''
    },
  })
  if (step < 2) feed(await response.text())
  else await inBatches(response.body as ReadableStream, feed)
  return text
}

async function debate(errand: Errand, keep: (text: string) => void = () => {}): Promise<string> {
  const lane = async (): Promise<void> => {
    for (let turn = 0; turn < 3; turn++) keep(await call(errand))
  }
  await Promise.all([lane(), lane()])
  const output = await call(errand)
  keep(output)
  return output
}

function store({ DB }: Env): Promise<unknown> {
  const statement = DB.prepare('insert into flight_pages values (?, 0, 0, ?)')
  return statement.bind(`${Date.now()} ${crypto.randomUUID()}`, PLAN).run()
}

export class FlightObject extends DurableObject<Env> {
  async fly(errand: Errand): Promise<string> {
    const { kv } = this.ctx.storage
    kv.put('plan', PLAN)
    let results = 0
    const output = await debate(errand, (text) => kv.put(`${results++}`, text))
    await store(this.env)
    return output
  }
}

class Unused extends DurableObject {}

export {
  Unused as CapLedger,
  Unused as KeyWatcher,
  Unused as ProviderQueue,
  Unused as RunnerNotifier,
  Unused as TrialObject,
}

async function fly(errand: Errand, env: Env): Promise<string> {
  if (errand.step < 3) return errand.step === 0 ? '' : debate(errand)
  await store(env)
  if (errand.step > 3) return env.FLIGHTS.getByName('the only one').fly(errand)
  const output = await debate(errand)
  await store(env)
  return output
}

export default {
  fetch: async (request, env) => new Response(await fly(await request.json(), env)),
} satisfies ExportedHandler<Env>
