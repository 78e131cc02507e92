import { note } from '../../src/cli/terminal/print.ts'
import { line } from '../../src/cli/terminal/text.ts'
import { type Flight, type FlightClient, reduce } from '../../src/client/index.ts'

/** What one call streamed. A flight keeps no text of a call that was cut short. */
export interface Heard {
  nodeId: string
  outcome: string
  text: string
}

/** Watches a flight to its end. Nobody attends, so a split vote is rejected. */
export async function follow(client: FlightClient, id: string) {
  const replies: Heard[] = []
  let seen: Flight | null = null
  for await (const event of client.events(id)) {
    if (event.type === 'attempt.ended') {
      const { nodeId, outcome, message = '' } = event
      const text = seen?.nodes.find((node) => node.nodeId === nodeId)?.draft ?? ''
      replies.push({ nodeId, outcome, text })
      note(line(`${seen?.topologyId} ${nodeId}: ${outcome} ${message}`))
    }
    if (event.type === 'flight.waiting') {
      await client.decide(id, { vote: 'reject', reason: 'Nobody attends this test.' })
    }
    seen = reduce(seen, event)
  }
  return { flight: await client.flight(id, { wait: 60 }), replies }
}
