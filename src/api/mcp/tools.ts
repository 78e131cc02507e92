import * as z from 'zod'
import { Id, PageQuery } from '../../contract/fields.ts'
import type { Scope } from '../../contract/keys.ts'
import { LIMITS } from '../../contract/limits.ts'
import { parse } from '../../contract/parse.ts'
import { FlightQuery, FlightRequest, UltraRequest, WaitQuery } from '../../contract/requests.ts'
import { Topology } from '../../contract/topology.ts'
import {
  AdoptRequest,
  ResultQuery,
  TrialQuery,
  TrialRequest,
} from '../../contract/trial-request.ts'
import { cancelFlight, getFlight, listFlights, unpack } from '../../service/flights.ts'
import { flightIntent, type Intent, ultraIntent } from '../../service/intents.ts'
import { dryRun, launch } from '../../service/launch.ts'
import * as topologies from '../../service/topologies.ts'
import { adoptTrial } from '../../service/trial-adopt.ts'
import * as trials from '../../service/trials.ts'
import type { Call } from '../route.ts'
import { outline, planOutline } from './outline.ts'

export interface ToolCall extends Call {
  /** Tells the client how the flight is going while `waiting` is pending, if it asked to be told. */
  reporting<T>(flightId: string, waiting: Promise<T>): Promise<T>
}

export interface Tool {
  description: string
  scope: Scope
  annotations: { readOnlyHint: boolean; destructiveHint: boolean }
  input: z.ZodType
  run(call: ToolCall, args: unknown): Promise<object>
}

const READS = { readOnlyHint: true, destructiveHint: false }
const ADDS = { readOnlyHint: false, destructiveHint: false }

/** MCP clients commonly give up on a call after 60 s. */
export const DEFAULT_WAIT_SECONDS = 45

const Wait = z
  .number()
  .min(0)
  .max(LIMITS.waitSeconds)
  .default(DEFAULT_WAIT_SECONDS)
  .describe('Seconds to wait for the flight to end, or to need a person.')

const TrialWait = Wait.describe('Seconds to wait for the trial to end.')

const startFields = {
  wait: Wait,
  idempotencyKey: z.string().optional().describe('A repeat gets the first flight, and is free.'),
  dryRun: z
    .boolean()
    .optional()
    .describe('Return the plan and an estimate of its cost; spend nothing.'),
}
const StartFlight = FlightRequest.extend(startFields)
const StartUltra = UltraRequest.extend(startFields)

/** Fewer to a page than over REST, since they go into a model's context. */
const ListFlights = FlightQuery.extend({ limit: FlightQuery.shape.limit.unwrap().default(10) })

const ById = z.strictObject({ id: Id })
const GetFlight = ById.extend({
  wait: Wait,
  until: WaitQuery.shape.until,
  nodeOutputs: z.boolean().optional().describe("Include each node's own output."),
})

const SaveTopology = z.strictObject({
  topology: z.union([z.string(), Topology]),
  replacesVersion: z.int().optional().describe('To change a topology: the version that you read.'),
})
/** Leaves the document itself to the service, which lists all its faults. */
const SaveDocument = SaveTopology.extend({ topology: z.union([z.string(), z.looseObject({})]) })

function starter(
  description: string,
  input: typeof StartFlight | typeof StartUltra,
  intentOf: (body: unknown) => Intent,
): Tool {
  const run: Tool['run'] = async (call, args) => {
    const { deps, principal, reporting } = call
    const { wait, idempotencyKey, dryRun: isDry, ...body } = parse(input, args)
    if (isDry) return planOutline(await dryRun(deps, principal, intentOf(body)))
    const launched = await launch(deps, principal, intentOf(body), idempotencyKey)
    return outline(call, await reporting(launched.id, unpack(launched.view({ wait, brief: true }))))
  }
  return { description, scope: 'fly', annotations: ADDS, input, run }
}

async function save({ deps, principal }: Call, args: unknown): Promise<object> {
  const { topology, replacesVersion } = parse(SaveDocument, args)
  const text = typeof topology === 'string' ? topology : JSON.stringify(topology)
  if (replacesVersion === undefined) return topologies.createTopology(deps, principal, text)
  const { id } = (await topologies.validateTopology(deps, principal, text)).topology
  return topologies.updateTopology(deps, principal, { id, text, ifMatch: `${replacesVersion}` })
}

const StartTrial = TrialRequest.safeExtend({
  ...startFields,
  wait: TrialWait,
  idempotencyKey: startFields.idempotencyKey.describe(
    'A repeat gets the first trial, and is free.',
  ),
  dryRun: startFields.dryRun.describe(
    'Return the calls and the most that they can cost; spend nothing.',
  ),
})
const GetTrial = ById.extend({ wait: TrialWait })
/** Results hold every arm's output, and a page of them has to fit the caller's context. */
const GetResults = ById.extend({ ...ResultQuery.shape, limit: PageQuery.shape.limit.default(5) })
const AdoptTrial = AdoptRequest.extend(ById.shape)

async function startTrial({ deps, principal }: Call, args: unknown): Promise<object> {
  const { wait, idempotencyKey, dryRun: isDry, ...body } = parse(StartTrial, args)
  if (isDry) return trials.dryRunTrial(deps, principal, body)
  const id = await trials.startTrial(deps, principal, body, idempotencyKey)
  return trials.getTrial(deps, principal, id, { wait })
}

export const TOOLS: Record<string, Tool> = {
  list_topologies: {
    description:
      'List the topologies that can be flown, with what each is for and its model calls.',
    scope: 'read',
    annotations: READS,
    input: PageQuery,
    run: async ({ deps, principal }, args) => {
      const { items, nextCursor } = await topologies.listTopologies(deps, principal, args)
      return { items: items.map(({ nodes: _nodes, edges: _edges, ...head }) => head), nextCursor }
    },
  },
  get_topology: {
    description: 'Read a topology with its nodes, prompts and edges. A preset is a good start.',
    scope: 'read',
    annotations: READS,
    input: ById,
    run: ({ deps, principal }, args) =>
      topologies.getTopology(deps, principal, parse(ById, args).id),
  },
  save_topology: {
    description:
      'Save a topology, given as an object or as YAML. If its id exists, pass replacesVersion.',
    scope: 'admin',
    annotations: ADDS,
    input: SaveTopology,
    run: save,
  },
  start_flight: starter(
    'Fly a task through a topology, and wait for the result. Work whose verdict is "rejected" failed its review. To ask more of an ended flight or plan, pass its id as `continues`.',
    StartFlight,
    flightIntent,
  ),
  start_ultra: starter(
    'Make a reviewed plan: research of the sources, two planners who critique each other, then two judges. `output` is the plan.',
    StartUltra,
    ultraIntent,
  ),
  list_flights: {
    description: 'List flights, newest first. With q, find them by words of their tasks.',
    scope: 'read',
    annotations: READS,
    input: ListFlights,
    run: ({ deps, principal }, args) => listFlights(deps, principal, parse(ListFlights, args)),
  },
  get_flight: {
    description: 'Wait for a flight, and read its result. This is free, and can be repeated.',
    scope: 'read',
    annotations: READS,
    input: GetFlight,
    run: async (call, args) => {
      const { deps, principal, reporting } = call
      const { id, nodeOutputs, ...query } = parse(GetFlight, args)
      const flight = getFlight(deps, principal, id, { ...query, brief: !nodeOutputs })
      const shown = await outline(call, await reporting(id, unpack(flight)), nodeOutputs)
      const { items } = await listFlights(deps, principal, { continues: id })
      return { ...(items.length > 0 && { continuedBy: items.map((next) => next.id) }), ...shown }
    },
  },
  cancel_flight: {
    description: 'Stop a flight. What it has spent stays spent.',
    scope: 'fly',
    annotations: { ...ADDS, destructiveHint: true },
    input: ById,
    run: async (call, args) =>
      outline(call, await unpack(cancelFlight(call.deps, call.principal, parse(ById, args).id))),
  },
  start_trial: {
    description:
      'Fly the same tasks on 2 to 8 arms (topologies, models or efforts), to learn which is worth its cost. It pays for tasks × arms flights, so ask for a dryRun first and give budgetUsd. Each task needs `expected`, or the trial a grader or judges.',
    scope: 'fly',
    annotations: ADDS,
    input: StartTrial,
    run: startTrial,
  },
  get_trial: {
    description:
      'Wait for a trial, and read its comparisons. "inconclusive" is a lack of evidence, and does not mean equal.',
    scope: 'read',
    annotations: READS,
    input: GetTrial,
    run: ({ deps, principal }, args) => {
      const { id, wait } = parse(GetTrial, args)
      return trials.getTrial(deps, principal, id, { wait })
    },
  },
  list_trials: {
    description: 'List trials, newest first.',
    scope: 'read',
    annotations: READS,
    input: TrialQuery,
    run: ({ deps, principal }, args) => trials.listTrials(deps, principal, args),
  },
  get_trial_results: {
    description: "Read a trial's tasks, with each arm's output and the judges' reasons.",
    scope: 'read',
    annotations: READS,
    input: GetResults,
    run: ({ deps, principal }, args) => {
      const { id, ...page } = parse(GetResults, args)
      return trials.listResults(deps, principal, id, page)
    },
  },
  cancel_trial: {
    description: 'Stop a trial and its flights. The tasks that have ended still count.',
    scope: 'fly',
    annotations: { ...ADDS, destructiveHint: true },
    input: ById,
    run: ({ deps, principal }, args) => trials.cancelTrial(deps, principal, parse(ById, args).id),
  },
  adopt_trial: {
    description:
      "Route the flights that have these tags, or with none all flights, to an ended trial's arm. It replaces a route with the same tags.",
    scope: 'admin',
    annotations: { ...ADDS, destructiveHint: true },
    input: AdoptTrial,
    run: ({ deps, principal }, args) => {
      const { id, ...body } = parse(AdoptTrial, args)
      return adoptTrial(deps, principal, id, body, {})
    },
  },
}
