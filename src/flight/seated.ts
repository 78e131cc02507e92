import type { Wait } from '../contract/flight.ts'
import type { Decision } from '../contract/node.ts'
import { seatsTaken } from '../flight-log/seats-taken.ts'
import type { Seated } from '../store/schema.ts'
import type { IndexedWait } from '../store/waits.ts'
import { unfold } from '../topology/runs.ts'
import type { Journal } from './journal.ts'

/** Who made some decisions. Where a topology lists a name, a second key under it is still one person. */
export function makersIn({ plan }: Journal): (decisions: Decision[]) => Seated {
  const listed = unfold(plan).flatMap((node) => (node.actor === 'person' && node.deciders) || [])
  return (decisions) => ({
    keyIds: decisions.map(({ keyId }) => keyId),
    names: decisions.map(({ by }) => by).filter((name) => listed.includes(name)),
  })
}

/** Each wait, with those who may not decide it because they have filled a seat beside it. */
export function withSeated(journal: Journal, waits: Wait[]): IndexedWait[] {
  if (journal.flight.decisions.length === 0) return waits.map((wait) => ({ wait }))
  const [takenAt, makersOf] = [seatsTaken(journal.flight), makersIn(journal)]
  return waits.map((wait) => {
    const taken = wait.kind === 'person' ? takenAt(wait) : []
    return taken.length > 0 ? { wait, seated: makersOf(taken) } : { wait }
  })
}
