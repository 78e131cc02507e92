import * as z from 'zod'
import type { CritiqueData } from '../../contract/outputs.ts'
import { type OutputContract, rosterFault, Words } from './contract.ts'

const MOST_POINTS = 100

export function listPoints(points: CritiqueData['points']): string {
  return points.map(({ id, point }) => `${id}: ${point}`).join('\n') || 'No faults found.'
}

export const critique: OutputContract<CritiqueData> = {
  shape: z.object({ points: z.array(z.object({ id: Words, point: Words })) }),
  ask: () =>
    '{"points": [{"id": "P1", "point": "…"}]}. Number the points P1, P2 and so on, the weightiest first, with one fault in each.',
  accept: (data) => {
    const ids = data.points.map(({ id }) => id)
    if (ids.length > MOST_POINTS)
      return { fault: `Keep to the ${MOST_POINTS} weightiest points at most.` }
    const fault = rosterFault(ids, [...new Set(ids)])
    return fault
      ? { fault: `Give each point an id of its own. ${fault}` }
      : { output: listPoints(data.points), data }
  },
}
