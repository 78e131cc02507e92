import type { FlightRequest, UltraRequest } from '../../src/client/index.ts'

/** One way into the engine. Each method gives a flight's result, and is absent if the door lacks it. */
export interface Door {
  run(request: Pick<FlightRequest, 'task'> & { topologyId: string }): Promise<string>
  ultra?(request: Pick<UltraRequest, 'task' | 'sources'>): Promise<string>
  fork?(id: string, from: string): Promise<string>
  read?(id: string): Promise<string>
  /** Gives the id of the topology in a YAML document. */
  validate?(document: string): Promise<string>
}
