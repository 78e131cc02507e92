import type { Flight } from '../../src/client/index.ts'
import { FAULTS } from './faults.ts'
import { REFUSALS, WIRES } from './providers.ts'
import type { Launched } from './squad.ts'

export const tally = (names: string[]) =>
  [...new Set(names)]
    .sort()
    .map((name) => `${name}: ${names.filter((other) => other === name).length}`)
    .join(', ')

/** What the run must have flown. */
const WORDS: Record<string, (node: Flight['nodes'][number]) => unknown> = {
  schema: ({ contract, status }) => contract === 'schema' && status === 'done',
  js: ({ actor, status }) => actor === 'script' && status === 'done',
  'later round': ({ round = 1 }) => round > 1,
  'round in an item': ({ nodeId }) => /\].*#/.test(nodeId),
  'item in a round': ({ nodeId }) => /#.*\[/.test(nodeId),
  'branch not taken': ({ error }) => error?.code === 'condition_false',
  'retry in a group': ({ group, attempts }) => group && attempts.length > 1,
}

/** True if there are none. */
export function printBreaches(breaches: Record<string, string[]>) {
  for (const [promise, ids] of Object.entries(breaches))
    console.log(
      `${`${ids.length}`.padStart(4)}  ${promise} ${ids.slice(0, 3).join(', ')}`.trimEnd(),
    )
  return Object.values(breaches).flat().length === 0
}

/** Prints the run. True if it broke no promise, and met every kind of trouble that it is meant to. */
export function report(
  seed: string,
  began: number,
  launches: Launched[],
  flights: Flight[],
  breaches: Record<string, string[]>,
) {
  const nodes = flights.flatMap((flight) => flight.nodes)
  const attempts = nodes.flatMap(({ group, attempts }) =>
    attempts.map((one) => ({ ...one, group })),
  )
  const outcomes = attempts.map(({ outcome }) => outcome)
  const interrupted = attempts.filter(({ outcome }) => outcome === 'interrupted')
  const refusals = launches.flatMap(({ bill }) => bill.refusals)
  const faults = launches.flatMap(({ bill }) => bill.faults)
  const wires = launches.flatMap(({ calls }) => calls.map(({ wire }) => wire))
  const words = nodes.flatMap((node) => Object.keys(WORDS).filter((word) => WORDS[word](node)))
  const budgeted = launches.filter(({ budgetUsd }) => budgetUsd).length
  console.log(`
Seed ${seed}: ${launches.length} flights, ${budgeted} with a budget, in ${Math.round((Date.now() - began) / 1000)} s.
${wires.length} requests. ${tally(wires)}.
${refusals.length} turned away. ${tally(refusals)}.
${faults.length} faulty. ${tally(faults)}.
${interrupted.length} interrupted, ${interrupted.filter(({ group }) => group).length} of them in a group.
Nodes. ${tally(words)}.
Endings. ${tally(flights.map(({ status, error }) => error?.code ?? status))}.
`)
  const isSound = printBreaches(breaches)

  const met = new Set([...outcomes, ...refusals, ...faults, ...wires, ...words])
  const meant = [
    'interrupted',
    ...Object.values(REFUSALS),
    ...Object.keys({ ...FAULTS, ...WORDS }),
    ...WIRES,
  ]
  const missed = meant.filter((kind) => !met.has(kind))
  if (missed.length > 0) console.error(`This run shows nothing about: ${missed.join(', ')}.`)
  return isSound && missed.length === 0
}
