import type * as z from 'zod'
import { LIMITS } from '../contract/limits.ts'
import { check, type Issue, refusal } from '../contract/parse.ts'
import { Edge, EXTENSION, NodeDefinition, storedFields, Topology } from '../contract/topology.ts'
import { isJsonObject } from '../util/json-object.ts'
import { quote, suggest } from '../util/suggest.ts'
import { clip } from '../util/text.ts'
import type { TopologyDocument } from './document.ts'
import { Graph } from './graph.ts'
import { type Known, nodeIssues } from './node-issues.ts'
import { type Outline, shapeOf } from './shape.ts'

type Fields<S extends z.ZodObject> = Partial<z.output<S>>

/** The fields that are sound, so that one typo does not hide the faults of the graph. */
function soundFields<S extends z.ZodObject>(schema: S, value: unknown): Fields<S> {
  const fields = Object.entries(isJsonObject(value) ? value : {})
  return Object.fromEntries(
    fields.filter(
      ([key, field]) =>
        Object.hasOwn(schema.shape, key) && schema.shape[key].safeParse(field).success,
    ),
  ) as Fields<S>
}

function soundItems<S extends z.ZodObject>(schema: S, list: unknown, most: number): Fields<S>[] {
  return Array.isArray(list) && list.length <= most
    ? list.map((item) => soundFields(schema, item))
    : []
}

function repeats(keys: (string | undefined)[]): { at: number; first: number }[] {
  const seen = new Map<string, number>()
  return keys.flatMap((key, at) => {
    if (key === undefined) return []
    const first = seen.get(key)
    if (first === undefined) seen.set(key, at)
    return first === undefined ? [] : [{ at, first }]
  })
}

function graphIssues(
  nodes: Fields<typeof NodeDefinition>[],
  edges: Fields<typeof Edge>[],
): Issue[] {
  const ids = new Set(nodes.flatMap(({ nodeId }) => nodeId ?? []))
  const issues: Issue[] = repeats(nodes.map(({ nodeId }) => nodeId)).map(({ at, first }) => ({
    path: ['nodes', at, 'nodeId'],
    message: `${quote(nodes[at]?.nodeId)} is already the id of nodes[${first}].`,
  }))
  const keys = edges.map(
    ({ fromNode, toNode, payloadKey }) =>
      fromNode && toNode && `${fromNode}\n${toNode}\n${payloadKey}`,
  )
  for (const { at, first } of repeats(keys)) {
    issues.push({ path: ['edges', at], message: `This edge repeats edges[${first}].` })
  }
  for (const [at, edge] of ids.size > 0 ? edges.entries() : []) {
    for (const end of ['fromNode', 'toNode'] as const) {
      const id = edge[end]
      if (id === undefined || ids.has(id)) continue
      issues.push({
        path: ['edges', at, end],
        message: `Unknown node ${quote(id)}. ${suggest(id, [...ids])}`,
      })
    }
  }
  const whole = edges.filter(
    ({ fromNode = '', toNode = '' }) => ids.has(fromNode) && ids.has(toNode),
  )
  for (const cycle of new Graph([...ids], whole as Edge[]).sort().cycles) {
    const at = edges.findIndex((edge) => edge.fromNode === cycle[0] && edge.toNode === cycle[1])
    const shown = clip(cycle.join(' → '), 1000)
    issues.push({ path: ['edges', at], message: `These edges form a cycle: ${shown}. Remove one.` })
  }
  return issues
}

/** The faults of a shape are only worth reporting once the graph under it is whole. */
function shapeIssues(outline: Partial<Outline>, graphIsSound: boolean): Issue[] {
  const { kind, nodes = [], edges = [] } = outline
  if (!kind || nodes.length === 0) return []
  if (graphIsSound) return shapeOf({ ...outline, kind, nodes, edges }).issues
  const tooHigh = (outline.quorum ?? 0) > nodes.length
  const message = `A quorum of ${outline.quorum} is more than the ${nodes.length} nodes.`
  return tooHigh ? [{ path: ['quorum'], message }] : []
}

function keeping(value: unknown, isKept: (key: string) => boolean): unknown {
  if (!isJsonObject(value)) return value
  return Object.fromEntries(Object.entries(value).filter(([key]) => isKept(key)))
}

const isField = (key: string): boolean => !EXTENSION.test(key)

/** What the schema should see: no `x-` keys, and nothing that the engine added. */
function fieldsOf(value: unknown): unknown {
  const top = keeping(
    value,
    (key) => isField(key) && key !== '$schema' && !Object.hasOwn(storedFields, key),
  )
  if (!isJsonObject(top)) return top
  for (const list of ['nodes', 'edges']) {
    const items = top[list]
    if (Array.isArray(items)) top[list] = items.map((item) => keeping(item, isField))
  }
  return top
}

function withExtensions<T>(checked: T, written: unknown): T {
  return { ...checked, ...(keeping(written, (key) => !isField(key)) as object) }
}

function withoutNulls<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field != null)) as T
}

/** The topology in a document, or a thrown `Problem` that lists every fault with its path and line. */
export function validate(document: TopologyDocument, known: Known): Topology {
  const value = fieldsOf(document.value)
  if (!isJsonObject(value)) {
    const message =
      'A topology is a JSON or YAML object with id, name, kind and nodes. With curl, send a file as --data-binary @FILE.'
    throw refusal('invalid_topology', [{ path: [], message }])
  }
  const checked = check(Topology, value)
  const top = checked.value ?? soundFields(Topology, value)
  const nodes = checked.value?.nodes ?? soundItems(NodeDefinition, value.nodes, LIMITS.nodes)
  const edges = checked.value?.edges ?? soundItems(Edge, value.edges, LIMITS.edges)
  const ofGraph = graphIssues(nodes, edges)
  const graphIsSound =
    ofGraph.length === 0 &&
    nodes.every(({ nodeId }) => nodeId) &&
    edges.every(({ fromNode, toNode }) => fromNode && toNode) &&
    edges.length === ((value.edges ?? []) as unknown[]).length
  const issues = [
    ...document.issues,
    ...(checked.issues ?? []),
    ...(top.nodes?.length === 0 ? [{ path: ['nodes'], message: 'A topology needs a node.' }] : []),
    ...nodes.flatMap((node, at) =>
      nodeIssues(node, top, edges, known).map((issue) => ({
        ...issue,
        path: ['nodes', at, ...issue.path],
      })),
    ),
    ...ofGraph,
    ...shapeIssues({ ...top, nodes, edges } as Outline, graphIsSound),
  ]
  if (!checked.value || issues.length > 0)
    throw refusal('invalid_topology', issues, document.lineOf)
  const written = document.value as Record<string, unknown[]>
  return {
    ...withExtensions(withoutNulls(checked.value), written),
    nodes: checked.value.nodes.map((node, at) =>
      withExtensions(withoutNulls(node), written.nodes?.[at]),
    ),
    edges: (checked.value.edges ?? []).map((edge, at) => withExtensions(edge, written.edges?.[at])),
  }
}
