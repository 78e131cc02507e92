import type { Interruption, TrialRun } from '../contract/trial.ts'
import type { TrialTask } from '../contract/trial-request.ts'
import type { Usage } from '../contract/usage.ts'
import { toChunks } from '../flight-log/chunks.ts'
import type { Catalog } from '../store/catalog.ts'
import type { Progress } from './progress.ts'
import type { TrialSpec } from './spec.ts'

// What a trial's object stores. Writes with no `await` between them are one transaction, and are
// durable before any later request leaves.

/** What a job's last flight came to. */
export interface Ending extends Pick<TrialRun, 'status' | 'error'> {
  /** Why it was stopped, if it was. */
  leftOut: Interruption | null
}

/** One arm's run of one task, or one judgement. It takes another flight if its budget was short. */
export interface Job<T> {
  /** How many tries are over. It is part of the idempotency key. */
  tries: number
  /** Its latest flight. */
  flightId: string | null
  isFlying: boolean
  calls: number
  ms: number
  usage: Usage
  ending?: Ending
  /** What was read from a flight that landed. */
  reading?: T
}

/** A catalog as JSON can hold it. */
type StoredCatalog = {
  [K in keyof Catalog]: Catalog[K] extends ReadonlyMap<infer Key, infer Value>
    ? [Key, Value][]
    : Catalog[K]
}

export interface TrialInput {
  spec: TrialSpec
  /** By arm: its topologies, templates and seats as they were at the start. */
  catalogs: Catalog[]
  tasks: TrialTask[]
}

export type Entry = [key: string, chunk: string]

function* entriesOf(name: string, value: object): Generator<Entry> {
  let count = 0
  for (const chunk of toChunks([value])) yield [`${name}/${`${count++}`.padStart(4, '0')}`, chunk]
}

/** The input, cut to fit rows. */
export function* inputEntries({ spec, catalogs, tasks }: TrialInput): Generator<Entry> {
  yield* entriesOf('spec', spec)
  for (const [arm, { topologies, templates, seats, ...rest }] of catalogs.entries()) {
    const maps = { topologies: [...topologies], templates: [...templates], seats: [...seats] }
    yield* entriesOf(`catalog/${arm}`, { ...rest, ...maps } satisfies StoredCatalog)
  }
  for (const [index, task] of tasks.entries()) yield* entriesOf(`task/${index}/input`, task)
}

export class TrialStorage {
  readonly spec: TrialSpec
  readonly #catalogs: Catalog[] = []

  constructor(
    readonly kv: SyncKvStorage,
    readonly progress: Progress,
  ) {
    this.spec = this.#read('spec')
  }

  /** Undefined if the object holds no trial, or not yet all of one. */
  static open(kv: SyncKvStorage): TrialStorage | undefined {
    const progress = kv.get<Progress>('progress')
    return progress && new TrialStorage(kv, progress)
  }

  #read<T>(name: string): T {
    const chunks = this.kv.list<string>({ prefix: `${name}/` })
    return JSON.parse(Array.from(chunks, ([, chunk]) => chunk).join(''))
  }

  saveProgress(): void {
    this.kv.put('progress', this.progress)
  }

  catalog(arm: number): Catalog {
    const read = (): Catalog => {
      const { topologies, templates, seats, ...rest } = this.#read<StoredCatalog>(`catalog/${arm}`)
      const maps = { templates: new Map(templates), seats: new Map(seats) }
      return { ...rest, ...maps, topologies: new Map(topologies) }
    }
    this.#catalogs[arm] ??= read()
    return this.#catalogs[arm]
  }

  task(index: number): TrialTask {
    return this.#read(`task/${index}/input`)
  }

  job<T>(name: string): Job<T> | undefined {
    return this.kv.get(`task/${name}`)
  }

  /** `name` starts with its task's index and a slash. */
  saveJob<T>(name: string, job: Job<T>): void {
    this.kv.put(`task/${name}`, job)
  }

  /** A whole output, kept apart so that it is in memory only while a judge is launched. */
  output(index: number, arm: number): string {
    return this.kv.get(`task/${index}/output/${arm}`) ?? ''
  }

  saveOutput(index: number, arm: number, output: string): void {
    this.kv.put(`task/${index}/output/${arm}`, output)
  }

  dropTask(index: number): void {
    const keys = Array.from(this.kv.list({ prefix: `task/${index}/` }), ([key]) => key)
    for (const key of keys) this.kv.delete(key)
  }
}
