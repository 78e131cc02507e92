// Bursts of flights against tight caps, through kills and the end of a month. It runs the test
// worker, whose clock can be moved; that of `flight serve` cannot.
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/cli.ts'
import { diceFor } from '../support/dice.ts'
import { startEngine } from '../support/engine.ts'
import { startProvider } from '../support/provider.ts'
import { CapAudit } from './cap-audit.ts'
import { startPayers } from './payers.ts'
import { FrontDoor, providersVariable } from './providers.ts'

const BURST = 100
/** Launched once the caps are used up. */
const LATECOMERS = 12
/** Time to start the worker and to open calls before the month ends. */
const BEFORE_MIDNIGHT_MS = 12_000
/** Flights are stuck if none has ended for this long. */
const PATIENCE_MS = 150_000

/** True if no cap was passed, and the run met all that it is meant to. */
export async function flyUnderCaps(seed: string, monthEnds: number) {
  const provider = await startProvider()
  const engine = await startEngine({ variables: { PROVIDERS: providersVariable(provider.url) } })
  const door = new FrontDoor()
  const payers = await startPayers(engine, provider, door, (name) => diceFor(`${seed} ${name}`))
  const audit = new CapAudit(engine, payers)

  function moveClockTo(time: number) {
    const shiftMs = time - Date.now()
    return engine.restart({ CLOCK_SHIFT_MS: `${shiftMs}` }, () => {
      door.clockShiftMs = shiftMs
    })
  }

  async function kill() {
    await Promise.race([until(() => door.openCalls > 2), sleep(20_000)])
    await engine.restart()
    audit.kills++
  }

  async function untilAllHaveEnded() {
    for (let [least, since] = [Infinity, Date.now()]; Date.now() - since < PATIENCE_MS; ) {
      const { length } = await engine.sql('select id from flights where ended_at is null')
      if (length === 0) return
      if (length < least) [least, since] = [length, Date.now()]
      await Promise.all([payers.decideGates(), engine.sweep(door.now), sleep(1000)])
    }
  }

  const today = new Date()
  const startOf = (month: number) => Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + month)
  for (let end = 1; end <= monthEnds; end++) {
    // A month of its own, whose caps are used up while the server is killed twice.
    const midnight = startOf(2 * end)
    await moveClockTo(startOf(2 * end - 1))
    await payers.setCaps(1)
    await Promise.all([payers.burst(BURST), payers.cheapBurst(BURST), kill().then(kill)])
    await untilAllHaveEnded()
    await payers.burst(LATECOMERS)
    await untilAllHaveEnded()
    await audit.check()

    // The caps are raised for its last seconds, and calls are open as it ends.
    await payers.setCaps(2)
    await moveClockTo(midnight - BEFORE_MIDNIGHT_MS)
    await payers.holdCallsUntil(midnight)
    await Promise.all([payers.burst(BURST), sleep(midnight + 2000 - door.now)])
    await Promise.all([payers.burst(BURST), kill()])
    await untilAllHaveEnded()
    await audit.check()
  }
  const passed = await audit.report(seed)
  provider.stop()
  await engine.stop()
  return passed
}
