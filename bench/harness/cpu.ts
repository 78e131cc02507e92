import { readFileSync } from 'node:fs'
import pidtree from 'pidtree'
import { sum } from './stats.ts'

/** Linux counts in hundredths of a second. */
const TICK_MS = 10

/** Where `/proc/PID/stat` has the user time, after the name. The kernel time follows it. */
const FIELDS = { own: 11, endedChildren: 13 }

function msIn(pid: number, field: number): number {
  const afterName = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1) as string
  return (
    sum(
      afterName
        .split(' ')
        .slice(field, field + 2)
        .map(Number),
    ) * TICK_MS
  )
}

/** The CPU time so far of a process and all below it, in user and kernel mode. Linux only. */
export async function cpuMs(root: number): Promise<number> {
  return sum((await pidtree(root, { root: true })).map((pid) => msIn(pid, FIELDS.own)))
}

/** The same for the commands that this process has run to their end. */
export const commandsCpuMs = (): number => msIn(process.pid, FIELDS.endedChildren)
