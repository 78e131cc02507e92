import assert from 'node:assert/strict'
import { readEvents } from '../../src/client/events.ts'
import { send } from '../../src/client/http.ts'
import type { Flight, FlightEvent, FlightRequest } from '../../src/client/index.ts'
import { LIMITS } from '../../src/contract/limits.ts'
import type { Source } from '../../src/contract/requests.ts'
import type { Graph } from '../harness/graph.ts'
import { type Fly, flyJob, type Job, type Landing, scriptOf, type Trip } from '../harness/job.ts'
import type { Load, Timings } from '../harness/load.ts'
import { prose, sourceId } from '../mock/replies.ts'
import type { Script } from '../mock/script.ts'
import { type Engine, mockModel } from './engine.ts'

export const TASK = `Plan the move of the billing ledger to a new database. ${prose(400)}`

/** Holds the answer until the flight ends. */
export const TO_THE_END = { wait: LIMITS.waitSeconds }

/** The verdict of a vote, or else the output. Throws if the flight did not land. */
export function resultOf(ending: Pick<Flight, 'status' | 'error' | 'verdict' | 'output'>): string {
  assert.equal(ending.status, 'landed', ending.error?.message)
  return ending.verdict ?? ending.output ?? ''
}

/** Reads a topology from the engine's own plan, so that the peers get the same edges and prompts. */
export async function graphOf({ client }: Engine, topologyId: string): Promise<Graph> {
  const { nodes, rule } = await client.dryRun({ task: TASK, topologyId })
  return {
    topologyId,
    quorum: rule.type === 'vote' ? rule.quorum : undefined,
    nodes: nodes.map((node) => ({
      id: node.nodeId,
      parents: node.inputs.map(({ fromNode }) => fromNode),
      output: node.contract,
      template: 'template' in node ? node.template : '',
    })),
  }
}

function requestFor({ graph, task }: Job, trip: Trip): FlightRequest {
  const seats = trip.byNode && graph.nodes.map((node) => [node.id, mockModel(scriptOf(trip, node))])
  const models = seats ? { seats: Object.fromEntries(seats) } : { model: mockModel(trip.script) }
  return { task, topologyId: graph.topologyId, ...models }
}

/** Launches a flight with one request, whose answer is its events. */
export async function launchLive(
  engine: Engine,
  body: FlightRequest,
): Promise<AsyncIterable<FlightEvent>> {
  const headers = { accept: 'text/event-stream' }
  return readEvents(await send(engine, 'POST', '/v1/flights', { body, headers }))
}

async function flyLive(engine: Engine, body: FlightRequest): Promise<Landing> {
  const landing = { result: '', liveCharacters: 0 }
  for await (const event of await launchLive(engine, body)) {
    if (event.type === 'token') landing.liveCharacters += event.text.length
    else if (event.type === 'flight.ended') landing.result = resultOf(event)
  }
  return landing
}

export function flyOn(engine: Engine, job: Job): Fly {
  return async (trip) => {
    const request = requestFor(job, trip)
    if (job.live) return flyLive(engine, request)
    return { result: resultOf(await engine.client.launch(request, TO_THE_END)), liveCharacters: 0 }
  }
}

/** Times a graph that ends in prose, with every call answered by the same script. */
export function timeFlights(
  engine: Engine,
  graph: Graph,
  load: Load,
  script: Script = {},
): Promise<Timings> {
  const job = { graph, task: TASK, trips: [{ script, expected: prose(script.size) }], load }
  return flyJob(job, flyOn(engine, job))
}

export function sourcesOf(
  count: number,
  size: number,
  text: (size: number) => string = prose,
): Source[] {
  return Array.from({ length: count }, (_, index) => ({ id: sourceId(index), text: text(size) }))
}
