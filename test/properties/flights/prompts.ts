import { promptRebuilder } from '../../../src/engine/rebuild-prompt.ts'
import type { Flown } from './world.ts'

/** The calls whose prompt, rebuilt from the ended flight, is not what the model was sent. */
export function wronglyRebuilt({ plan, flight, prompts }: Flown): string[] {
  const rebuild = promptRebuilder(plan, flight, () => null)
  return flight.nodes.flatMap((node) =>
    node.attempts.flatMap((_, at) => {
      const sent = prompts.get(`${node.nodeId} ${at}`)
      const { isExact, prompt, history } = rebuild(node, at)
      const rebuilt = JSON.stringify([{ role: 'user', text: prompt.pieces().join('') }, ...history])
      // A crash can come between the record of an attempt and its request.
      const isRight = isExact && rebuilt === (sent ?? rebuilt)
      return isRight
        ? []
        : `a prompt is read back as it was sent: ${node.nodeId}\n${sent}\n${rebuilt}`
    }),
  )
}
