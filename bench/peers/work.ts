// What a node does besides calling its model. Both peers share it, and it mirrors the engine's
// own: one prompt from the task and the named inputs, and one parse of the finished reply.
import { z } from 'zod'
import type { Graph, GraphNode } from '../harness/graph.ts'

/** The outputs so far, by node id. */
export type Outputs = Record<string, string>

interface Contract {
  format: {
    type: 'json_schema'
    json_schema: { name: string; strict: true; schema: Record<string, unknown> }
  }
  instruction: string
  read(text: string): string
}

function contract<T>(name: string, schema: z.ZodType<T>, output: (reply: T) => string): Contract {
  const jsonSchema = z.toJSONSchema(schema)
  return {
    format: { type: 'json_schema', json_schema: { name, strict: true, schema: jsonSchema } },
    instruction: `Reply with JSON that fits this schema: ${JSON.stringify(jsonSchema)}`,
    read: (text) => output(schema.parse(JSON.parse(text))),
  }
}

const text = z.string()
const CONTRACTS: Record<string, Contract> = {
  vote: contract(
    'vote',
    z.object({ reason: text, vote: z.enum(['approve', 'reject']) }),
    (ballot) => ballot.vote,
  ),
  critique: contract(
    'critique',
    z.object({ points: z.array(z.object({ id: text, point: text })) }),
    ({ points }) => points.map(({ id, point }) => `${id}: ${point}`).join('\n'),
  ),
  revision: contract(
    'revision',
    z.object({
      points: z.array(
        z.object({ id: text, decision: z.enum(['accepted', 'rejected']), reason: text }),
      ),
      plan: text,
    }),
    (revision) => revision.plan,
  ),
}

/** The request fields that ask for a node's output contract. */
export function formatOf(node: GraphNode): { response_format?: Contract['format'] } {
  const format = CONTRACTS[node.output]?.format
  return format ? { response_format: format } : {}
}

export function promptOf(node: GraphNode, task: string, outputs: Outputs): string {
  const inputs = node.parents.map((id) => `<input from="${id}">\n${outputs[id]}\n</input>`)
  return [task, ...inputs, node.template, CONTRACTS[node.output]?.instruction ?? ''].join('\n\n')
}

export function outputOf(node: GraphNode, reply: string): string {
  return CONTRACTS[node.output]?.read(reply) ?? reply
}

export function resultOf(graph: Graph, outputs: Outputs): string {
  const all = graph.nodes.map((node) => outputs[node.id])
  if (graph.quorum === undefined) return all.at(-1) ?? ''
  return all.filter((vote) => vote === 'approve').length >= graph.quorum ? 'approved' : 'rejected'
}
