import { DEFAULTS, LIMITS } from '../contract/limits.ts'
import { parse } from '../contract/parse.ts'
import type { PlanGraph } from '../contract/plan-node.ts'
import { type Fault, Problem } from '../contract/problem.ts'
import type { StoredTopology } from '../contract/topology.ts'
import type { TrialDryRun } from '../contract/trial.ts'
import { armNameOf, TrialRequest, type TrialTask } from '../contract/trial-request.ts'
import { BYTES_PER_TOKEN } from '../engine/estimate.ts'
import { type Catalog, loadCatalog } from '../store/catalog.ts'
import type { CompiledPlan } from '../topology/compile.ts'
import { route } from '../topology/route.ts'
import { unfold } from '../topology/runs.ts'
import { gradedBy, syntaxFault } from '../trial/grading.ts'
import { judgeRequest } from '../trial/judging.ts'
import type { Progress } from '../trial/progress.ts'
import { kindOfArm } from '../trial/slots.ts'
import { type ArmHead, pairsOf, type TrialSpec } from '../trial/spec.ts'
import type { TrialInput } from '../trial/storage.ts'
import { distinct } from '../util/distinct.ts'
import { iso, sortableId } from '../util/ids.ts'
import { quote } from '../util/suggest.ts'
import { ownerOf, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { withFixedSquad } from './key-limits.ts'
import { checkedPlan, dryRun } from './launch.ts'
import { routesOf } from './settings.ts'
import { type Bounds, boundsOf, type Sample, samplesOf, sumBounds } from './trial-bounds.ts'
import { graphHash, probePlan } from './trial-graph.ts'
import { frozenIntent, JUDGE_CATALOG } from './trial-intent.ts'
import { recentTasks } from './trial-recent.ts'

// Every arm and judge is compiled before the first launch, so that nothing is spent on a trial whose
// later flights would be refused.

export interface TrialPlan extends TrialInput {
  armHashes: string[]
  floorsUsd: Progress['floorsUsd']
  dryRun: TrialDryRun
}

type Order = ReturnType<typeof TrialRequest.parse>

const invalid = (path: string, message: string): Problem =>
  Problem.of('invalid', [{ path, message }])

/** Moves a launch's refusal to the place in the trial's request that caused it. */
function rethrowAt(place: (fault: Fault) => Fault): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Problem) || error.status >= 500) throw error
    const faults = error.errors.length > 0 ? error.errors : [{ path: '', message: error.message }]
    throw Problem.of(error.code, faults.map(place))
  }
}

/** `owner` is the path of an arm or a judge, and `name` what a message calls it. */
function refusalFor(
  owner: string,
  name: string,
  { index }: Sample,
  isOwnBudget = false,
): (error: unknown) => never {
  return rethrowAt(({ path, message }) => {
    if (/^(task|sources)\b/.test(path))
      return { path: `tasks[${index}].${path}`, message: `For ${quote(name)}: ${message}` }
    if (path === 'budgetUsd' && !isOwnBudget) return { path, message }
    return { path: path && owner.startsWith('arms') ? `${owner}.${path}` : owner, message }
  })
}

function needsPeople(plan: PlanGraph): boolean {
  const nodes = unfold(plan)
  const graphs = [plan, ...nodes.flatMap((node) => (node.actor === 'group' ? node.body : []))]
  return graphs.some(({ tiebreak }) => tiebreak) || nodes.some(({ actor }) => actor === 'person')
}

interface PlannedArm {
  head: ArmHead
  catalog: Catalog
  /** From `probePlan`. */
  plan: CompiledPlan
  hash: string
  bounds: Bounds
  /** The least part of the budget that one of its flights is lent. */
  floorUsd: number
}

async function planArm(
  deps: Deps,
  principal: Principal,
  order: Order,
  samples: Sample[],
  at: number,
): Promise<PlannedArm> {
  const arm = order.arms[at] as Order['arms'][number]
  const { name: _name, topologyId: named, ...fields } = arm
  const name = armNameOf(arm, at)
  const settings = Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null))
  const topologyId =
    named ?? route(withFixedSquad(principal, arm), await routesOf(deps, principal)).topologyId
  const catalog = await loadCatalog(deps.db, principal, [topologyId])
  const request = { ...settings, topologyId, budgetUsd: arm.budgetUsd ?? order.budgetUsd }
  const parts: Bounds[] = []
  let dearestUsd = 0
  for (const sample of samples) {
    const { task, sources } = sample.task
    const intent = frozenIntent(catalog, { ...request, task, sources })
    const refuse = refusalFor(`arms[${at}]`, name, sample, arm.budgetUsd != null)
    // A dry run also checks the key's limits. Once for each arm is enough.
    if (parts.length === 0) await dryRun(deps, principal, intent).catch(refuse)
    const { compiled } = await checkedPlan(deps, principal, intent).catch(refuse)
    const one = boundsOf(deps, { ...compiled, budgetUsd: arm.budgetUsd ?? null })
    parts.push(sumBounds([one], sample.times))
    dearestUsd = Math.max(dearestUsd, one.costEstimateUsd ?? 0)
  }
  const plan = await probePlan(deps, principal, catalog, request)
  if (needsPeople(plan)) {
    const message = `${topologyId} can wait for a person, who would be asked about every task. Try a copy without its human nodes and its "onSplit".`
    throw invalid(`arms[${at}].topologyId`, message)
  }
  const head = {
    name,
    topologyId: plan.topologyId,
    topologyVersion: plan.topologyVersion,
    settings,
  }
  // An arm that names ID@VERSION is known by its ID from here on.
  const topologies = new Map(catalog.topologies)
  topologies.set(head.topologyId, topologies.get(topologyId) as StoredTopology)
  return {
    head,
    catalog: { ...catalog, topologies },
    plan,
    hash: await graphHash(plan),
    bounds: sumBounds(parts),
    // A locked flight cannot be forked, so one that ran short would pay for its finished nodes
    // again. Twice its estimate, since a call takes only half of what it could have.
    floorUsd: plan.locked ? 2 * dearestUsd : 0,
  }
}

/** As long as any arm's output can be. */
function longestOutput(arms: PlannedArm[]): string {
  const limits = arms
    .flatMap(({ plan }) => unfold(plan).filter(({ actor }) => actor !== 'group'))
    .map((node) =>
      node.actor === 'model' ? (node.maxOutputTokens ?? DEFAULTS.maxOutputTokens) : Infinity,
    )
  return 'x'.repeat(Math.min(LIMITS.outputBytes, BYTES_PER_TOKEN * Math.max(...limits)))
}

async function planJudge(
  deps: Deps,
  principal: Principal,
  spec: TrialSpec,
  { samples, output }: { samples: Sample[]; output: string },
  at: number,
): Promise<Bounds> {
  const model = spec.judges[at] as string
  const parts: Bounds[] = []
  /** What two outputs add to the cost of a judgement. It is the same for every task. */
  let outputsUsd: number | undefined
  for (const sample of samples) {
    const request = judgeRequest(spec, model, sample.task, ['', ''])
    const intent = frozenIntent(JUDGE_CATALOG, { ...request, budgetUsd: spec.budgetUsd })
    const refuse = refusalFor(`judges[${at}]`, model, sample)
    if (parts.length === 0) await dryRun(deps, principal, intent).catch(refuse)
    const { compiled } = await checkedPlan(deps, principal, intent).catch(refuse)
    const plan = { ...compiled, budgetUsd: null }
    const bare = boundsOf(deps, plan)
    outputsUsd ??=
      Number(boundsOf(deps, { ...plan, task: plan.task + output + output }).costEstimateUsd) -
      Number(bare.costEstimateUsd)
    const outputs = { flights: 0, calls: 0, costEstimateUsd: outputsUsd }
    parts.push(sumBounds([bare, outputs], sample.times))
  }
  return sumBounds(parts, 2 * pairsOf(spec.arms).length)
}

function warningsOf(arms: PlannedArm[], judges: string[], isJudged: boolean): string[] {
  const identical = pairsOf(arms)
    .filter(({ arm, against }) => arm.hash === against.hash)
    .map(
      ({ arm, against }) =>
        `${quote(arm.head.name)} and ${quote(against.head.name)} fly the same nodes on the same models. An arm's "model" fills only the seats that nothing else binds; its "seats" bind any.`,
    )
  const modelsOf = ({ plan }: PlannedArm): (string | null)[] =>
    unfold(plan).map(({ model }) => model)
  const biased = judges
    .filter((judge) => distinct(arms.map((arm) => modelsOf(arm).includes(judge))).length > 1)
    .map((judge) => `${judge} judges its own work against that of others. Models favour their own.`)
  const unused = judges.length > 0 ? ['Code grades every task, so no judge is asked.'] : []
  const launches = arms.flatMap(({ head, plan }) =>
    plan.warnings.slice(0, 3).map(({ message }) => `In ${quote(head.name)}: ${message}`),
  )
  return [...identical, ...(isJudged ? biased : unused), ...launches]
}

/** The trial that `body` asks for, or why it cannot be flown. */
export async function planTrial(
  deps: Deps,
  principal: Principal,
  body: unknown,
): Promise<TrialPlan> {
  const order = parse(TrialRequest, body)
  const { tenant } = principal
  const [grader, judges] = [order.grader?.js ?? null, order.judges ?? []]
  const fault = grader !== null && (await syntaxFault(grader))
  if (fault) throw invalid('grader.js', fault)
  const tasks = order.recent ? await recentTasks(deps, tenant, order.recent) : (order.tasks ?? [])
  const isJudged = (task: TrialTask): boolean => gradedBy(task, grader) === 'judges'
  const firstJudged = tasks.findIndex(isJudged)
  if (firstJudged >= 0 && judges.length === 0) {
    throw order.recent
      ? invalid('judges', 'Flights have no expected answers. Give "judges" or a "grader".')
      : invalid(
          `tasks[${firstJudged}].expected`,
          'Nothing can grade this task. Give it "expected", or give the trial "judges" or a "grader".',
        )
  }
  const samples = samplesOf(tasks)
  const arms: PlannedArm[] = []
  for (const at of order.arms.keys()) arms.push(await planArm(deps, principal, order, samples, at))
  const now = Date.now()
  const spec: TrialSpec = {
    id: sortableId('tr', now),
    tenant,
    name: order.name ?? null,
    keyId: ownerOf(principal),
    startedBy: principal.name,
    createdAt: iso(now),
    simulated:
      arms.some(({ plan }) => plan.simulated) || (firstJudged >= 0 && deps.config.simulated),
    tasks: tasks.length,
    arms: arms.map(({ head }) => head),
    judges,
    criteria: order.criteria ?? null,
    grader,
    budgetUsd: order.budgetUsd ?? null,
    concurrency: order.concurrency ?? DEFAULTS.trialConcurrency,
    warnings: warningsOf(arms, judges, firstJudged >= 0),
  }
  const judged = { samples: samplesOf(tasks, isJudged), output: longestOutput(arms) }
  const byJudge: Bounds[] = []
  for (const at of judges.keys()) byJudge.push(await planJudge(deps, principal, spec, judged, at))
  const judging = sumBounds(byJudge)
  const total = sumBounds([...arms.map(({ bounds }) => bounds), judging])
  const { budgetUsd, simulated, warnings } = spec
  return {
    spec,
    tasks,
    catalogs: arms.map(({ catalog }) => catalog),
    armHashes: arms.map(({ hash }) => hash),
    floorsUsd: Object.fromEntries(arms.map(({ floorUsd }, at) => [kindOfArm(at), floorUsd])),
    dryRun: {
      dryRun: true,
      tasks: tasks.length,
      ...total,
      costEstimateUsd:
        total.costEstimateUsd && Math.min(total.costEstimateUsd, budgetUsd ?? Infinity),
      ...{ budgetUsd, simulated, judging, warnings },
      arms: arms.map(({ head, bounds }) => ({ ...head, ...bounds })),
    },
  }
}
