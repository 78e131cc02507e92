import { formatPath, type Path } from '../contract/parse.ts'
import { type Fault, Problem, type ProblemCode } from '../contract/problem.ts'

/** Gathers all that is wrong with a launch, so that it is refused once, under its first code. */
export class Faults {
  #code: ProblemCode | undefined
  readonly #faults = new Map<string, Fault>()

  add(code: ProblemCode, path: Path, message: string): void {
    this.#code ??= code
    this.#faults.set(message, { path: formatPath(path), message })
  }

  throwIfAny(): void {
    if (this.#code) throw Problem.of(this.#code, [...this.#faults.values()])
  }
}
