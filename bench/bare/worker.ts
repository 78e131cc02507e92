// What a durable debate asks of the runtime, with no engine: no checks, prompts or receipt.
import { DurableObject } from 'cloudflare:workers'
import { createParser } from 'eventsource-parser'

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

async function call({ url, model }: Errand): Promise<string> {
  const body = JSON.stringify({ model, stream: true, messages: [] })
  const response = await fetch(`${url}/chat/completions`, { method: 'POST', body })
  let text = ''
  createParser({
    onEvent({ data }): void {
      if (data !== '[DONE]') text += JSON.parse(data).choices[0]?.delta.content ?? ''
    },
  }).feed(await response.text())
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
    const { storage } = this.ctx
    storage.kv.put('plan', PLAN)
    void storage.setAlarm(Date.now() + 15_000)
    let results = 0
    const output = await debate(errand, (text) => {
      if (errand.step >= 4) storage.kv.put(`${results++}`, text)
    })
    await store(this.env)
    setTimeout(() => storage.deleteAll(), 1)
    return output
  }
}

export class KeyWatcher extends DurableObject {}
export class CapLedger extends DurableObject {}
export class RunnerNotifier extends DurableObject {}

async function fly(errand: Errand, env: Env): Promise<string> {
  if (errand.step < 2) return errand.step === 0 ? '' : debate(errand)
  await env.DB.prepare('select id from keys').raw()
  await store(env)
  if (errand.step > 2) return env.FLIGHTS.getByName(crypto.randomUUID()).fly(errand)
  const output = await debate(errand)
  await store(env)
  return output
}

export default {
  fetch: async (request, env) => new Response(await fly(await request.json(), env)),
} satisfies ExportedHandler<Env>
