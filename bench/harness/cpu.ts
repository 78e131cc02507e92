import { readFileSync } from 'node:fs'
import pidtree from 'pidtree'
import { sum } from './stats.ts'

/** Linux counts in hundredths of a second. */
const TICK_MS = 10

/** The CPU time so far of a process and all below it, in user and kernel mode. Linux only. */
export async function cpuMs(root: number): Promise<number> {
  const ticks = (await pidtree(root, { root: true })).flatMap((pid) => {
    const afterName = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1) as string
    return afterName.split(' ').slice(11, 13).map(Number)
  })
  return sum(ticks) * TICK_MS
}
