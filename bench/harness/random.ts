import { createHash } from 'node:crypto'

/** A number in (0, 1) fixed by its label, so that every run and every engine draws the same. */
export function uniform(label: string): number {
  return (createHash('sha256').update(label).digest().readUInt32BE() + 0.5) / 2 ** 32
}

/** A standard normal draw, by the Box-Muller transform. */
export function normal(label: string): number {
  const radius = Math.sqrt(-2 * Math.log(uniform(`${label} radius`)))
  return radius * Math.cos(2 * Math.PI * uniform(`${label} angle`))
}
