import type { VNode } from 'preact'
import { count, usd } from '../../client/amounts.ts'
import { whoFills } from '../../client/nodes.ts'
import type { DryRun } from '../../contract/flight.ts'
import type { GroupNode, PlanGraph, PlanNode } from '../../contract/plan-node.ts'
import { Graph } from '../graph/graph.tsx'
import { planCards } from '../graph/plan-cards.ts'
import { useSession } from '../session.ts'
import { Facts, Fold, useSome } from '../ui/page.tsx'
import { describeQuorum } from './quorum.ts'
import { Warnings } from './warnings.tsx'

/** The nodes that fly another topology, each by itself or for each item of a list. */
function usesIn(nodes: PlanNode[]): GroupNode[] {
  return nodes.flatMap((node) => {
    if (node.actor !== 'group') return []
    return node.use && !node.forEach ? node : usesIn(node.body.nodes)
  })
}

/** A graph, and under it each topology that it uses, with the models that this launch gives it. */
function PlanDrawing({ graph }: { graph: PlanGraph }): VNode {
  const [uses, more] = useSome(usesIn(graph.nodes), 10)
  const quorum = describeQuorum(graph.rule)
  return (
    <div class="folds">
      <Graph cards={planCards(graph.nodes)} rounds={graph.rounds} />
      {quorum && <p class="muted">{quorum}.</p>}
      {uses.map((node) => (
        <Fold key={node.nodeId} summary={`${node.nodeId} ${whoFills(node)}`} open={!more}>
          <PlanDrawing graph={node.body} />
        </Fold>
      ))}
      {more}
    </div>
  )
}

/** What a launch would fly, as the engine compiled it. */
export function Preview({ plan }: { plan: DryRun }): VNode {
  const { caps } = useSession().me
  const isCapped = Object.values(caps).some(({ monthlyBudgetUsd }) => monthlyBudgetUsd !== null)
  const unbudgeted = isCapped ? 'the monthly cap' : 'none'
  const figures = {
    Topology: plan.topologyId,
    Stages: [...new Set(plan.nodes.flatMap(({ phase }) => phase ?? []))].join(', '),
    'Most calls': count(plan.calls),
    Estimate: usd(plan.costEstimateUsd),
    'Cost ceiling': plan.budgetUsd === null ? unbudgeted : usd(plan.budgetUsd),
  }
  return (
    <section class="stack" aria-label="Preview">
      <Facts class="figures-bar" of={figures} />
      <p class="muted">
        {plan.routing.by !== 'request' && plan.routing.reason} The estimate has each reply at its
        longest, and leaves out retries and tools. Nothing has been spent.
      </p>
      <Warnings of={plan.warnings} />
      <PlanDrawing graph={plan} />
    </section>
  )
}
