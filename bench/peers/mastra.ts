import assert from 'node:assert/strict'
import { Mastra } from '@mastra/core'
import { Agent } from '@mastra/core/agent'
import { RequestContext } from '@mastra/core/request-context'
import { type AnyWorkflow, createStep, createWorkflow } from '@mastra/core/workflows'
import { LibSQLStore } from '@mastra/libsql'
import { z } from 'zod'
import { type GraphNode, layers } from '../harness/graph.ts'
import { scriptOf, type Trip } from '../harness/job.ts'
import { type Peer, type PeerSetup, perModel } from './peer.ts'
import { formatOf, outputOf, promptOf, resultOf } from './work.ts'

const Input = z.object({ task: z.string() })

export function mastra(setup: PeerSetup): Peer {
  const storage = new LibSQLStore({ id: 'bench', url: `file:${setup.databaseFile}` })
  const agentFor = perModel((modelId) => {
    const model = { providerId: 'mock', modelId, url: setup.providerUrl, apiKey: 'mock' }
    return new Agent({ id: modelId, name: modelId, instructions: 'Do the task.', model })
  })

  return ({ graph, task, live }) => {
    const stepOf = (node: GraphNode) =>
      createStep({
        id: node.id,
        inputSchema: z.unknown(),
        outputSchema: z.string(),
        async execute({ getInitData, getStepResult, requestContext, writer }) {
          const inputs = Object.fromEntries(
            node.parents.map((id) => [id, getStepResult<string>(id)]),
          )
          const prompt = promptOf(node, getInitData<z.infer<typeof Input>>().task, inputs)
          const agent = agentFor(scriptOf(requestContext.get('trip') as Trip, node))
          // `structuredOutput` would parse the partial JSON again at every chunk; this parses once.
          const providerOptions = { mock: formatOf(node) as Record<string, never> }
          const reply = await agent.stream(prompt, { providerOptions })
          if (live) await reply.textStream.pipeTo(writer)
          return outputOf(node, await reply.text)
        },
      })

    // Mastra composes steps in sequence and in parallel, not by edges, so the graph goes by layer.
    const workflow: AnyWorkflow = createWorkflow({
      id: graph.topologyId,
      inputSchema: Input,
      outputSchema: z.unknown(),
    })
    for (const layer of layers(graph)) {
      const [first, ...others] = layer.map(stepOf)
      if (first && others.length) workflow.parallel([first, ...others])
      else if (first) workflow.then(first)
    }
    const app = new Mastra({ workflows: { flight: workflow.commit() }, storage, logger: false })

    return async (trip) => {
      const run = await app.getWorkflow('flight').createRun()
      const start = { inputData: { task }, requestContext: new RequestContext([['trip', trip]]) }
      let liveCharacters = 0
      const watch = async (): ReturnType<typeof run.start> => {
        const stream = run.stream(start)
        for await (const event of stream.fullStream) {
          if (event.type === 'workflow-step-output')
            liveCharacters += `${event.payload.output}`.length
        }
        return stream.result
      }
      const { status, steps } = await (live ? watch() : run.start(start))
      assert.equal(status, 'success')
      const outputs = graph.nodes.map(({ id }) => [
        id,
        steps[id]?.status === 'success' && steps[id].output,
      ])
      return { result: resultOf(graph, Object.fromEntries(outputs)), liveCharacters }
    }
  }
}
