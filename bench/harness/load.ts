import assert from 'node:assert/strict'
import { median } from './stats.ts'

/** How hard and how long to repeat an action. It ends once both `count` and `seconds` are met. */
export interface Load {
  count: number
  seconds?: number
  /** Actions in progress at once. Each is replaced as soon as it ends. */
  concurrency?: number
}

export interface Timings {
  /** Milliseconds per action, in the order that they started. */
  each: number[]
  perSecond: number
}

/** Times `action`. `check` sees every result, after that action's clock has stopped. */
export async function drive<T>(
  { count, seconds = 0, concurrency = 1 }: Load,
  action: (index: number) => Promise<T>,
  check: (result: T, index: number) => void,
): Promise<Timings> {
  const each: number[] = []
  const began = performance.now()
  let started = 0
  const lane = async (): Promise<void> => {
    while (started < count || performance.now() - began < seconds * 1000) {
      const index = started++
      const from = performance.now()
      const result = await action(index)
      each[index] = performance.now() - from
      check(result, index)
    }
  }
  await Promise.all(Array.from({ length: concurrency }, lane))
  return { each, perSecond: (each.length * 1000) / (performance.now() - began) }
}

/** The median time of an action that must give `expected` every time. */
export async function typical<T>(
  load: Load,
  action: () => Promise<T>,
  expected: T,
): Promise<number> {
  return median((await drive(load, action, (result) => assert.equal(result, expected))).each)
}

/**
 * The median figure at a small size, at a large one, and their ratio. The sizes take turns, so that
 * warm-up and any drift of the machine weigh on both alike.
 */
export async function smallAndLarge<Size>(
  turns: number,
  [small, large]: [Size, Size],
  measure: (size: Size) => Promise<number>,
): Promise<[small: number, large: number, ratio: number]> {
  const [few, many]: [number[], number[]] = [[], []]
  for (let turn = 0; turn < turns; turn++) {
    few.push(await measure(small))
    many.push(await measure(large))
  }
  return [median(few), median(many), median(many) / median(few)]
}
