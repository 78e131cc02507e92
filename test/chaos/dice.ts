import { createHash } from 'node:crypto'

/** Throws that depend on their names alone, so that timing does not change what a seed does. */
export function diceFor(seed: string) {
  const roll = (...name: unknown[]) =>
    createHash('sha256').update(`${seed} ${name}`).digest().readUInt32BE() / 2 ** 32
  const pick = <T>(items: T[], ...name: unknown[]) =>
    items[Math.floor(roll(...name) * items.length)]
  return { roll, pick }
}

export type Dice = ReturnType<typeof diceFor>
