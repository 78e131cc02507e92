import { isPrompted, type PlanGraph, type PlanNode } from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import { type NodeDefinition, type StoredTopology, Topology } from '../contract/topology.ts'
import { type Catalog, loadCatalog } from '../store/catalog.ts'
import { findNewest } from '../store/topologies.ts'
import { usedBy } from '../topology/uses.ts'
import { quote } from '../util/suggest.ts'
import { cut } from '../util/text.ts'
import type { Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { pushTopologies } from './push.ts'
import { graphHash, probePlan } from './trial-graph.ts'

// A route names a topology and nothing else. Where that alone would not fly what an arm flew, the
// arm's settings are written into a copy of it, and of each used topology that they reach.

/** A node's definition with all that the plan filled in. */
function pinned(definition: NodeDefinition, node: PlanNode | undefined): NodeDefinition {
  if (node?.actor === 'command') return { ...definition, command: node.agent }
  if (node?.actor === 'script') return { ...definition, schema: node.schema }
  if (!node || !isPrompted(node)) return definition
  const { model, agent, instructions, schema } = node
  const sources = node.sources === true ? null : node.sources
  const shared = { ...definition, provider: null, model, agent, instructions, schema, sources }
  if (node.actor === 'agent') return shared
  const { temperature, effort, maxOutputTokens, fallbacks, tools } = node
  return { ...shared, temperature, effort, maxOutputTokens, fallbacks, tools }
}

/** The plan's node for a definition, as it runs once. */
function runOf({ nodeId }: NodeDefinition, { nodes }: PlanGraph): PlanNode | undefined {
  const placed = nodes.find((node) => node.nodeId === nodeId)
  return placed?.actor === 'group' && placed.forEach ? placed.body.nodes[0] : placed
}

/** The document of a topology, without what is empty or the engine's own. */
function textOf(topology: StoredTopology): string {
  const given = (fields: object): object =>
    Object.fromEntries(
      Object.entries(fields).filter(([, value]) => value != null && value.length !== 0),
    )
  const own = Object.entries(topology).filter(([field]) => field in Topology.shape)
  return JSON.stringify({ ...given(Object.fromEntries(own)), nodes: topology.nodes.map(given) })
}

/** The copies that one arm needs. None is saved until all are known to fly as it did. */
export class ArmCopies {
  readonly #unsaved = new Map<string, StoredTopology>()

  constructor(
    readonly deps: Deps,
    readonly principal: Principal,
    readonly arm: string,
    /** Of the topology that was tried. */
    readonly catalog: Catalog,
  ) {}

  /** The id of a topology that by itself flies `graph`, which is what the arm made of `name`. */
  async topologyFor(name: string, graph: PlanGraph, saveAs?: string | null): Promise<string> {
    const tried = this.catalog.topologies.get(name) as StoredTopology
    const hash = await graphHash(graph)
    const id = saveAs ?? `${cut(tried.id, 100)}-${hash.slice(-8)}`
    if (this.#unsaved.has(id)) return id
    if (!saveAs && (await this.#flies(this.catalog, name, hash))) return name
    const { db } = this.deps
    const { tenant } = this.principal
    if ((await findNewest(db, tenant, [id])).get(id)?.archived === false) {
      // The arm has been adopted before, as for another squad.
      if (await this.#flies(await loadCatalog(db, { tenant }, [id]), id, hash)) return id
      throw new Problem('already_exists', `${quote(id)} exists, and flies something else.`)
    }
    const nodes: NodeDefinition[] = []
    for (const definition of tried.nodes) {
      const node = runOf(definition, graph)
      if (definition.use && node?.actor === 'group')
        nodes.push({ ...definition, use: await this.topologyFor(definition.use, node.body) })
      else nodes.push(pinned(definition, node))
    }
    const rounds = graph.rounds > 1 ? graph.rounds : null
    const title = cut(`${tried.name} (${this.arm})`, 200)
    this.#unsaved.set(id, { ...tried, id, name: title, nodes, rounds })
    if (await this.#flies(await this.#catalogWithCopies(), id, hash)) return id
    throw new Problem(
      'not_adoptable',
      `A copy of ${tried.id} cannot hold the settings of ${quote(this.arm)}. Save a topology that has them, and route to that.`,
    )
  }

  /** All of them or none. Says whether there were any. */
  async save(): Promise<boolean> {
    const files = Array.from(this.#unsaved.values(), (copy) => ({ text: textOf(copy) }))
    if (files.length === 0) return false
    await pushTopologies(this.deps, this.principal, { body: { files }, query: {} })
    return true
  }

  /** A copy may use one that an earlier adoption saved. */
  async #catalogWithCopies(): Promise<Catalog> {
    const copies = [...this.#unsaved.values()]
    const names = [...this.catalog.topologies.keys(), ...copies.flatMap(usedBy)]
    const stored = await loadCatalog(this.deps.db, { tenant: this.principal.tenant }, names)
    return { ...stored, topologies: new Map([...stored.topologies, ...this.#unsaved]) }
  }

  async #flies(catalog: Catalog, topologyId: string, hash: string): Promise<boolean> {
    try {
      const plan = await probePlan(this.deps, this.principal, catalog, { topologyId })
      return (await graphHash(plan)) === hash
    } catch (error) {
      if (error instanceof Problem) return false
      throw error
    }
  }
}
