import { type Fault, Problem } from '../../contract/problem.ts'
import { messageOf } from '../../util/text.ts'
import { isOutage } from '../connection.ts'

/** Advice that names a part of a request, and the same advice for somebody who sees a form. */
const PHRASES: [api: string | RegExp, page: string][] = [
  ['Save a new version of it with PUT.', 'Give this one another id, or open that one to edit it.'],
  ['Save one with PUT /v1/templates/KEY', 'Add one under Settings'],
  [/ With curl, .*/, ''],
  [', as in the address.', '. To have it under another id, copy it.'],
  [/^items\[\d+\] is already/, 'An earlier one is already'],
  ['A file holds one schema.', 'Give one schema.'],
  ['Send null for no cap', 'Leave it blank for no cap'],
  ['Drop budgetUsd', 'Leave the budget blank'],
  ['budgetUsd', 'the budget'],
  [/Bind it in "seats".*/, 'Give it a model under Seats.'],
  ['Name one in "from", or rebind a seat.', 'Choose one to run again, or change a seat.'],
]

function inPageWords(message: string): string {
  return PHRASES.reduce((text, [api, page]) => text.replace(api, page), message)
}

/** `sources[2].id` is "Sources 3, id". */
function placeOf({ path, line }: Fault): string {
  if (line) return `Line ${line}`
  return path
    .replace(/\[(\d+)\]/g, (_, at) => ` ${Number(at) + 1}`)
    .replace(/\["(.*?)"\]/g, '.$1')
    .replace(/(?<=[a-z])[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
    .replaceAll('.', ', ')
    .replace(/^./, (first) => first.toUpperCase())
}

export function faultInWords(fault: Fault): string {
  return [placeOf(fault), inPageWords(fault.message)].filter(Boolean).join(': ')
}

/** For the faults of the field at `path`. Each says where in the field it is, if that helps. */
export function noteOf(faults: Fault[], path = ''): string {
  const inner = (fault: Fault): string =>
    fault.path.slice(path.length).replace(/^(\[\d+\])?\.?/, '')
  return faults.map((fault) => faultInWords({ ...fault, path: inner(fault) })).join(' ')
}

/** Any failure as a list of faults. One that names no field has an empty path. */
export function faultsOf(error: unknown): Fault[] {
  if (!error) return []
  if (error instanceof Problem && error.errors.length > 0) return error.errors
  const isSilent = isOutage(error) && !(error instanceof Problem)
  return [
    {
      path: '',
      message: isSilent ? 'The engine could not be reached. Try again.' : messageOf(error),
    },
  ]
}
