import { randomUUID } from 'node:crypto'
import { Annotation, type Runtime, START, StateGraph } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import { ChatOpenAI } from '@langchain/openai'
import type { GraphNode } from '../harness/graph.ts'
import { scriptOf, type Trip } from '../harness/job.ts'
import { type Peer, type PeerSetup, perModel } from './peer.ts'
import { formatOf, type Outputs, outputOf, promptOf, resultOf } from './work.ts'

const State = Annotation.Root({
  task: Annotation<string>,
  outputs: Annotation<Outputs>({ reducer: (a, b) => ({ ...a, ...b }), default: () => ({}) }),
})

// The trip is run context, not state, so that it is not checkpointed.
const Context = Annotation.Root({ trip: Annotation<Trip> })

export function langGraph(setup: PeerSetup, streaming: boolean): Peer {
  const checkpointer = SqliteSaver.fromConnString(setup.databaseFile)
  const configuration = { baseURL: setup.providerUrl }
  const modelFor = perModel((model) => new ChatOpenAI({ model, apiKey: 'mock', configuration }))

  return ({ graph, task, live }) => {
    const call = async (node: GraphNode, trip: Trip, prompt: string): Promise<string> => {
      const model = modelFor(scriptOf(trip, node))
      // Under `streamMode: 'messages'`, `invoke` streams by itself.
      if (live || !streaming) return (await model.invoke(prompt, formatOf(node))).text
      let reply = ''
      for await (const chunk of await model.stream(prompt, formatOf(node))) reply += chunk.text
      return reply
    }

    const builder = new StateGraph(State, Context).addNode(
      Object.fromEntries(
        graph.nodes.map((node) => [
          node.id,
          async (state: typeof State.State, { context }: Runtime) => {
            const prompt = promptOf(node, state.task, state.outputs)
            const reply = await call(node, context?.trip as Trip, prompt)
            return { outputs: { [node.id]: outputOf(node, reply) } }
          },
        ]),
      ),
    )
    for (const { id, parents } of graph.nodes) {
      // An edge from a list of nodes waits for all of them.
      builder.addEdge(parents.length > 1 ? parents : (parents[0] ?? START), id)
    }
    const app = builder.compile({ checkpointer })

    return async (trip) => {
      const options = {
        configurable: { thread_id: randomUUID() },
        context: { trip },
        durability: 'sync',
        recursionLimit: graph.nodes.length + 1,
      } as const
      let outputs: Outputs = {}
      let liveCharacters = 0
      if (live) {
        const events = await app.stream(
          { task },
          { ...options, streamMode: ['messages', 'values'] },
        )
        for await (const [mode, event] of events) {
          if (mode === 'messages') liveCharacters += event[0].text.length
          else outputs = event.outputs
        }
      } else {
        outputs = (await app.invoke({ task }, options)).outputs
      }
      return { result: resultOf(graph, outputs), liveCharacters }
    }
  }
}
