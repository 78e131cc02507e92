import { everyPage } from '../../src/contract/paging.ts'
import type { Call } from './provider.ts'

/** Sums, each of which names its scene and its number. */
export function sums(scene: { task: string }, count: number, more = {}) {
  return Array.from({ length: count }, (_, at) => ({
    id: `t${at}`,
    task: `${scene.task} Task ${at}: what is ${at} + 1?`,
    expected: `${at + 1}`,
    ...more,
  }))
}

export const taskOf = ({ prompt }: Call) => Number(/Task (\d+):/.exec(prompt)?.[1])

export const rightAnswer = (call: Call) => `Let me add.\n${taskOf(call) + 1}`

/** Solo arms, each on a model of its own name. */
export const solos = (...names: string[]) =>
  names.map((name) => ({ name, topologyId: 'solo-v1', model: `lab/${name}` }))

/** The two outputs that a judge is shown. */
export const shownTo = ({ prompt }: Call) =>
  Array.from(
    prompt.matchAll(/<candidate(\S*) id="[AB]">\n([\s\S]*?)\n<\/candidate\1>/g),
    (at) => at[2],
  )

export const resultsOf = (client, id: string) => everyPage((page) => client.trialResults(id, page))

export const flightsOf = (client, trial: string) =>
  everyPage((page) => client.flights({ ...page, trial }))
