import type { Flight } from '../contract/flight.ts'
import type { NoticeFormat } from './notice.ts'

/** All that it says of a flight. None of it is the flight's content. */
const TOLD: (keyof Flight)[] = [
  'id',
  'topologyId',
  'status',
  'verdict',
  'winner',
  'simulated',
  'usage',
  'waits',
  'squad',
  'project',
  'priority',
  'label',
  'metadata',
]

function dataOf(flight: Flight): object {
  const told = Object.fromEntries(TOLD.map((field) => [field, flight[field]]))
  return { ...told, errorCode: flight.error?.code ?? null }
}

/** Standard Webhooks, for a program. */
export const standard: NoticeFormat = {
  body: ({ type, at, flight }) => ({ type, timestamp: at, data: flight ? dataOf(flight) : {} }),
  hasSecretUrl: false,
  finalStatuses: [410],
  goneStatus: 410,
}
