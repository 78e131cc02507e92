import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/cli.ts'
import { canFillDisk } from '../support/full-disk.ts'
import type { FrontDoor } from './providers.ts'
import type { Server } from './server.ts'
import type { Squad } from './squad.ts'

export interface World {
  server: Server
  door: FrontDoor
  squad: Squad
  /** What `/health` said on a full disk, where that was anything but `storage_full`. */
  wrongHealth: string[]
}

/** Something that goes wrong. It ends with all well again, and says what it did. */
export type Disruption = (world: World) => Promise<string>

const SIGNALS = { 'kill -9': 'SIGKILL', 'Ctrl-C': 'SIGINT' } as const

/** Stops the server while calls are open, and starts it after this long. */
function stop(how: keyof typeof SIGNALS, seconds = 0): Disruption {
  return async ({ server, door, squad }) => {
    const inTheAir = await squad.count('running')
    await Promise.race([until(() => door.openCalls > 2), sleep(10_000)])
    await server.stop(SIGNALS[how])
    await sleep(seconds * 1000)
    await server.start()
    return `${how} for ${seconds} s, with ${inTheAir} flights in the air`
  }
}

function outage(seconds: number): Disruption {
  return async ({ door }) => {
    await door.outage(seconds)
    return `an outage of ${seconds} s`
  }
}

/** An outage piles flights up, and the server is stopped as they get going. */
function crowded(flights: number, then: Disruption): Disruption {
  return async (world) => {
    const began = Date.now()
    await world.door.outage(10, () => world.squad.launchAtOnce(flights))
    return `an outage of ${Math.round((Date.now() - began) / 1000)} s, then ${await then(world)}`
  }
}

function fullDisk(seconds: number): Disruption {
  return async ({ server, wrongHealth }) => {
    if (!canFillDisk) return 'no full disk, which needs Linux'
    const makeRoom = await server.fillDisk()
    await sleep(seconds * 1000)
    const { code, status } = await (await fetch(`${server.url}/health`)).json()
    if (code !== 'storage_full') wrongHealth.push(code ?? status)
    await makeRoom()
    return `a full disk for ${seconds} s`
  }
}

const QUICK = [stop('kill -9'), stop('Ctrl-C'), stop('kill -9'), stop('kill -9')]

/** `between` flights are launched at an easy pace before each disruption. `monthEnds` is for `caps.ts`. */
export const RUNS = {
  short: {
    monthEnds: 1,
    between: 20,
    disruptions: [stop('kill -9'), fullDisk(4), crowded(200, stop('Ctrl-C', 20))],
  },
  long: {
    monthEnds: 3,
    between: 40,
    disruptions: [
      ...QUICK,
      fullDisk(5),
      crowded(300, stop('Ctrl-C', 20)),
      ...QUICK,
      outage(45),
      ...QUICK,
      crowded(300, stop('kill -9', 40)),
      fullDisk(30),
      ...QUICK,
    ],
  },
}
