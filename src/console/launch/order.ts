import { parseSchema } from '../../client/schema-text.ts'
import { LIMITS } from '../../contract/limits.ts'
import { Problem } from '../../contract/problem.ts'
import type { FlightRequest, Source, UltraRequest } from '../../contract/requests.ts'
import type { Seat } from '../../contract/settings.ts'
import {
  actorOf,
  type NodeDefinition,
  type SourceMode,
  type StoredTopology,
  seatOf,
} from '../../contract/topology.ts'
import { fillerOf } from '../../flight-log/independence.ts'
import { given, listOf, numberOf } from '../format.ts'
import { type LengthValues, lengthsOf } from '../ui/length-fields.tsx'
import { tagsOf } from '../ui/tag-fields.tsx'
import { bindingsOf, type SeatValues } from './seats.tsx'

/** The launch form, as typed. */
export interface Order extends LengthValues {
  task: string
  seats: SeatValues
  model?: string
  tools?: string
  rounds?: string
  sourceMode?: string
  schema?: string
  budgetUsd?: string
  squad?: string
  project?: string
  priority?: string
  label?: string
}

export const BLANK_ORDER: Order = { task: '', seats: new Map() }

/** What an ultra plan may join to its planner. Only a dry run tells whether research will fly. */
export const ULTRA_STAGES = ['research-v1', 'ultra-review-v1']

/** The nodes whose seats a request may bind, those of used topologies too. A lock covers all that it uses. */
function seatedIn(topology: StoredTopology, all: StoredTopology[], depth = 0): NodeDefinition[] {
  if (topology.locked || depth > LIMITS.useDepth) return []
  return topology.nodes.flatMap((node) => {
    const used = all.find(({ id }) => id === node.use)
    if (used) return seatedIn(used, all, depth + 1)
    return ['prompted', 'command'].includes(actorOf(node)) ? node : []
  })
}

/** The seats that a request may bind, each with what fills it otherwise. */
export function seatsOf(
  stages: StoredTopology[],
  all: StoredTopology[],
  stored: Seat[],
  model: string | null,
): SeatValues {
  return new Map(
    stages
      .flatMap((stage) => seatedIn(stage, all))
      .map((node) => {
        const name = seatOf(node)
        const seat = stored.find((one) => one.name === name)
        const filler = fillerOf({
          agent: node.agent ?? seat?.agent ?? node.command ?? null,
          model: node.model ?? seat?.model ?? model,
        })
        return [name, filler ?? '']
      }),
  )
}

function schemaOf(text?: string): FlightRequest['schema'] {
  if (!text?.trim()) return undefined
  try {
    return parseSchema(text)
  } catch (error) {
    if (!(error instanceof Problem)) throw error
    const faults = error.errors.map((fault) => ({ ...fault, path: `schema.${fault.path}` }))
    throw Problem.of(error.code, faults)
  }
}

/** What a flight and an ultra plan both take. */
export function requestOf(
  order: Order,
  sources: Source[],
  open: SeatValues,
  defaultModel: string | null,
): FlightRequest & UltraRequest {
  const seats = bindingsOf(order.seats, open)
  return {
    task: order.task,
    sources,
    sourceMode: given(order.sourceMode) as SourceMode | undefined,
    schema: schemaOf(order.schema),
    seats,
    // The form shows the default in each blank seat, but the engine wants it said once one is bound.
    model: given(order.model) ?? (seats && defaultModel),
    tools: listOf(order.tools ?? ''),
    budgetUsd: numberOf(order.budgetUsd),
    ...lengthsOf(order),
    ...tagsOf(order),
  }
}
