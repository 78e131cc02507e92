import type { RefusalStore } from '../engine/host.ts'
import type { Refusals } from '../engine/patience.ts'

const PREFIX = 'refusals/'

const keyOf = (nodeId: string, model: string): string => `${PREFIX}${model} ${nodeId}`

/** Read once, so that a call to a healthy provider never touches the object's storage for it. */
export function refusalStore(
  kv: SyncKvStorage,
  isNew: boolean,
): RefusalStore & { keys(): Iterable<string> } {
  const known = new Map(isNew ? [] : kv.list<Refusals>({ prefix: PREFIX }))
  return {
    get: (nodeId, model) => known.get(keyOf(nodeId, model)),
    set: (nodeId, model, refusals) => {
      known.set(keyOf(nodeId, model), refusals)
      kv.put(keyOf(nodeId, model), refusals)
    },
    delete: (nodeId, model) => {
      if (known.delete(keyOf(nodeId, model))) kv.delete(keyOf(nodeId, model))
    },
    keys: () => known.keys(),
  }
}
