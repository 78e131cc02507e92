import { formatBytes, LIMITS } from '../contract/limits.ts'
import type { Warning } from '../contract/plan.ts'
import type { PlanNode } from '../contract/plan-node.ts'
import {
  type AgentNode,
  type CommandNode,
  isPrompted,
  type ModelNode,
} from '../contract/plan-node.ts'
import { type SharedModel, sharedModels } from '../flight-log/independence.ts'
import { quote } from '../util/suggest.ts'
import { byteLength } from '../util/text.ts'
import { type Deployment, providerOf } from './deployment.ts'
import type { Faults } from './faults.ts'
import { sourceWarnings } from './source-modes.ts'
import { toolFault } from './tool-names.ts'

const WAYS_OUT = { budget: 'Drop budgetUsd', cap: 'Launch with no cap on the key or its tenant' }

/** Refuses whatever could spend unseen. */
export function checkPriced(
  nodes: PlanNode[],
  ceiling: keyof typeof WAYS_OUT,
  { isPriced }: Deployment,
  faults: Faults,
): void {
  const therefore = `so a ${ceiling} cannot be kept. ${WAYS_OUT[ceiling]}`
  for (const node of nodes) {
    if (node.actor === 'agent') {
      const message = `An agent fills ${quote(node.seat)}. Its spend cannot be seen, ${therefore}.`
      faults.add('unpriced_model', ['seats', node.seat], message)
    }
    if (node.actor !== 'model') continue
    for (const model of [node.model, ...node.fallbacks].filter((name) => !isPriced(name))) {
      const message = `${quote(model)} has no known price, ${therefore}, or have the operator add its price in PROVIDERS.`
      faults.add('unpriced_model', ['seats', node.seat], message)
    }
  }
}

function checkModel(node: ModelNode, deployment: Deployment, faults: Faults): void {
  const path = ['seats', node.seat]
  for (const model of [node.model, ...node.fallbacks]) {
    if (!deployment.providers.includes(providerOf(model))) {
      const configured = deployment.providers.join(', ') || 'none'
      faults.add(
        'unknown_provider',
        path,
        `${quote(model)} is not provider/model with a configured provider (${configured}). The operator adds one with its API key, or in PROVIDERS.`,
      )
    }
  }
}

function checkAgent(node: AgentNode | CommandNode, deployment: Deployment, faults: Faults): void {
  const path = ['seats', node.seat]
  if (!deployment.hasRunners) {
    faults.add(
      'target_unavailable',
      path,
      'host_seat is not set up: this tenant has no runner. Make a key of scope "runner", and start "flight runner" with it (docs/runner.md).',
    )
  }
  if (node.target !== 'host_seat') {
    faults.add(
      'invalid',
      path,
      `An agent runs on host_seat, and ${quote(node.nodeId)} is set to ${node.target}. A node never moves to another target.`,
    )
  }
}

function checkTools(node: ModelNode, deployment: Deployment, faults: Faults): void {
  for (const name of node.tools) {
    const fault = toolFault(name, node.target, deployment.mcpServers)
    if (fault) faults.add('tool_unavailable', ['tools'], fault)
    if (name === 'fetch_url' && !deployment.canFetch) {
      faults.add(
        'tool_unavailable',
        ['tools'],
        'fetch_url can reach no host. The operator lists hosts in ALLOWED_HOSTS.',
      )
    }
  }
}

/** A plan holds each node's own copy of a template or instructions that they share. */
export function checkPlanSize(nodes: PlanNode[], faults: Faults): void {
  const texts = nodes.flatMap((node) => [
    ...(isPrompted(node) ? [node.template, node.instructions ?? ''] : []),
    node.actor === 'script' ? node.js : '',
    node.schema ? JSON.stringify(node.schema) : '',
  ])
  if (texts.reduce((sum, text) => sum + byteLength(text), 0) <= LIMITS.allTemplatesBytes) return
  faults.add(
    'too_large',
    ['seats'],
    `The templates and instructions of all nodes are limited to ${formatBytes(LIMITS.allTemplatesBytes)}. Send text that they share as a source.`,
  )
}

/** Checks that this engine can run these nodes, and says whether it would be a simulation. */
export function preflight(
  nodes: PlanNode[],
  budgeted: boolean,
  deployment: Deployment,
  faults: Faults,
): { simulated: boolean } {
  for (const node of nodes) {
    if (node.target === 'cloudflare_sandbox' && !deployment.hasSandbox) {
      faults.add(
        'target_unavailable',
        ['executionTarget'],
        'cloudflare_sandbox is not set up. Deploy with "npm run deploy -- --env sandbox", which needs Docker and the Workers Paid plan (docs/tools.md).',
      )
    }
    if (node.actor === 'model') checkModel(node, deployment, faults)
    if (node.actor === 'agent' || node.actor === 'command') checkAgent(node, deployment, faults)
    if (node.actor === 'model') checkTools(node, deployment, faults)
  }
  // A model of an unknown provider has no price either, and that fault says more.
  if (budgeted && faults.isEmpty) checkPriced(nodes, 'budget', deployment, faults)
  const simulated = deployment.simulated && nodes.some(({ actor }) => actor === 'model')
  if (simulated && nodes.some(({ actor }) => actor === 'agent')) {
    faults.add(
      'simulator_mixed',
      ['seats'],
      'The demo simulator cannot share a flight with a real agent. Bind an agent to every seat, or configure a provider.',
    )
  }
  return { simulated }
}

function temperatureWarnings(node: PlanNode, deployment: Deployment): Warning[] {
  if (node.actor !== 'model' || node.temperature === null) return []
  const { nodeId, model, fallbacks, effort } = node
  return [model, ...fallbacks]
    .filter((name) => !deployment.takesTemperature(name, effort))
    .map((name) => ({
      code: 'temperature_ignored',
      nodeId,
      message: `${name} takes no temperature, so ${quote(nodeId)} is called without one.`,
    }))
}

/** A seat that scores its own work tilts nothing if the seat of every rival does so too. */
function isEvenlyJudged(nodes: PlanNode[]): (shared: SharedModel) => boolean {
  const byId = new Map(nodes.map((node) => [node.nodeId, node]))
  const scoring = new Set(nodes.flatMap(({ rotation, seat }) => (rotation ? seat : [])))
  const seatOf = (nodeId: string): string => byId.get(nodeId)?.seat ?? ''
  return ({ checker, maker }) => {
    const rivals = byId.get(checker)?.inputs.filter(({ blind }) => blind) ?? []
    const seats = new Set(rivals.map(({ fromNode }) => seatOf(fromNode)))
    const isEven = seats.size > 1 && [...seats].every((seat) => scoring.has(seat))
    return isEven && seatOf(checker) === seatOf(maker)
  }
}

export function warningsOf(nodes: PlanNode[], deployment: Deployment): Warning[] {
  const isEven = isEvenlyJudged(nodes)
  const tilted = sharedModels(nodes).filter((one) => !isEven(one))
  const byChecker = Map.groupBy(tilted, ({ checker }) => checker)
  const shared = Array.from(
    byChecker,
    ([nodeId, [first]]): Warning => ({
      code: 'shared_model',
      nodeId,
      message: `${quote(nodeId)} judges work from its own model, ${first?.model}. Models favour their own work: bind another to one of the seats.`,
    }),
  )
  return [
    ...shared,
    ...nodes.flatMap((node) => temperatureWarnings(node, deployment)),
    ...nodes.flatMap(sourceWarnings),
  ]
}
