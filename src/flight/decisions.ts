import { isOver, type Wait } from '../contract/flight.ts'
import type { Decision } from '../contract/node.ts'
import { Problem } from '../contract/problem.ts'
import { seatsTaken } from '../flight-log/seats-taken.ts'
import { iso } from '../util/ids.ts'
import { quote } from '../util/suggest.ts'
import { clip } from '../util/text.ts'
import { makersIn } from './seated.ts'
import type { Waits } from './waits.ts'

/** A decision as it is sent. Without a node, it is for whichever one the key can fill. */
export type Ballot = Omit<Decision, 'at'> & { waitId?: string | null }

const listed = (waits: Wait[]): string =>
  clip(waits.map(({ nodeId }) => quote(nodeId)).join(', '), 2000)

/** Records a person's decision, or throws why it does not count. */
export function decide(waits: Waits, { waitId, ...ballot }: Ballot): void {
  waits.expire()
  const { flight } = waits.journal
  const { nodeId, keyId, by } = ballot
  if (isOver(flight))
    throw new Problem(
      'flight_ended',
      `The flight has already ${flight.status === 'cancelled' ? 'been cancelled' : flight.status}.`,
    )
  const [takenAt, makersOf] = [seatsTaken(flight), makersIn(waits.journal)]
  const madeOneOf = (decisions: Decision[]): boolean => {
    const { keyIds, names } = makersOf(decisions)
    return keyIds.includes(keyId) || names.includes(by)
  }
  const open = waits.open.filter(({ kind }) => kind === 'person')
  const meant = open.filter(
    (wait) => (nodeId === null || wait.nodeId === nodeId) && (waitId ?? wait.id) === wait.id,
  )
  const free = meant.filter((wait) => !madeOneOf(takenAt(wait)))
  if (free.length === 0 && madeOneOf(flight.decisions)) {
    throw new Problem(
      'already_decided',
      `${quote(by)} has already decided on this flight. One key fills one seat.`,
    )
  }
  if (meant.length === 0 && waitId)
    throw new Problem('not_waiting', 'That wait is not open. Somebody else may have decided it.')
  if (meant.length === 0) {
    const others = open.some((wait) => wait.nodeId !== null) ? ` These are: ${listed(open)}.` : ''
    throw new Problem(
      'not_waiting',
      `${nodeId === null ? 'The flight' : quote(nodeId)} is not waiting for a person.${others}`,
    )
  }
  const allowed = free.filter(({ deciders }) => deciders?.includes(by) ?? true)
  const [wait] = allowed
  if (!wait)
    throw new Problem(
      'not_a_decider',
      `${quote(by)} is not among the deciders of ${listed(meant)}.`,
    )
  if (allowed.length > 1) {
    throw Problem.of('invalid', [
      { path: 'nodeId', message: `This key could fill ${listed(allowed)}. Say which.` },
    ])
  }
  const decision = { ...ballot, nodeId: wait.nodeId, round: wait.round, at: iso(Date.now()) }
  waits.resolve(wait.id, { type: 'decided', decision })
}
