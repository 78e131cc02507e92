import assert from 'node:assert/strict'
import { replyText } from '../mock/replies.ts'
import type { Script } from '../mock/script.ts'
import type { Graph, GraphNode } from './graph.ts'
import { drive, type Load, type Timings } from './load.ts'
import { sum } from './stats.ts'

/** One flight: how the mock answers it, and what must come of that. */
export interface Trip {
  /** For every node, unless `byNode` is given. */
  script?: Script
  byNode?: Record<string, Script>
  /** The verdict of a vote, or else the output. */
  expected: string
}

/** Plain data, since a peer receives it from another process. */
export interface Job {
  graph: Graph
  task: string
  /** Flown in order, and again from the first if the load asks for more. */
  trips: Trip[]
  /** Whether a client reads the tokens as they arrive. */
  live?: boolean
  load: Load
}

export interface Landing {
  result: string
  /** Characters that reached the live client. */
  liveCharacters: number
}

/** One engine's way to fly a trip. */
export type Fly = (trip: Trip) => Promise<Landing>

export function scriptOf(trip: Trip, node: GraphNode): Script {
  return trip.byNode?.[node.id] ?? trip.script ?? {}
}

/** Times a job, and throws unless every flight gave the right result and all of its tokens. */
export function flyJob(job: Job, fly: Fly): Promise<Timings> {
  const trips = job.trips.map((trip) => {
    const replies = job.graph.nodes.map((node) => replyText(node.output, scriptOf(trip, node)))
    return { trip, characters: sum(replies.map((reply) => reply.length)) }
  })
  const at = (index: number): (typeof trips)[number] =>
    trips[index % trips.length] ?? assert.fail('a job needs a trip')
  return drive(
    job.load,
    (index) => fly(at(index).trip),
    (landing, index) => {
      assert.equal(landing.result, at(index).trip.expected)
      if (job.live) assert.equal(landing.liveCharacters, at(index).characters, 'live tokens lost')
    },
  )
}
