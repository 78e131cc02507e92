import type { FlightRequest, UltraRequest } from '../../src/client/index.ts'
import type { TrialRequest } from '../../src/contract/trial-request.ts'

export type Run = Pick<
  FlightRequest,
  'task' | 'sources' | 'sourceMode' | 'schema' | 'rounds' | 'continues'
> & { topologyId: string }

/** A change, as its diff and as the repository in which it is still to be committed. */
export interface Change {
  task: string
  diff: string
  repository: string
}

export type Trial = Pick<TrialRequest, 'tasks'> & { arms: { topologyId: string }[] }

/** One way into the engine. Each method gives a flight's result, and is absent if the door lacks it. */
export interface Door {
  run(request: Run): Promise<string>
  ultra?(request: Pick<UltraRequest, 'task' | 'sources'>): Promise<string>
  fork?(id: string, from: string): Promise<string>
  read?(id: string): Promise<string>
  /** Gives the id of the topology in a YAML document. */
  validate?(document: string): Promise<string>
  /** Without it, a door runs `review-v1` on the diff. */
  review?(change: Change): Promise<string>
  /** Gives how many tasks each arm passed. */
  trial?(request: Trial): Promise<string>
  /** Gives how many flights it found. */
  search?(words: string, limit: number): Promise<string>
  /** Gives how many squads have spent in the tenant of this key. */
  usage?(key: string): Promise<string>
  /** Gives how many flights the export of this key's tenant holds. */
  export?(key: string): Promise<string>
  /** Gives whether the prompt is exact. */
  prompt?(id: string, node: string): Promise<string>
}

export const passedIn = ({ arms }: { arms: { passed: number }[] }): string =>
  arms.map(({ passed }) => passed).join()
