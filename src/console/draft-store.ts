import { createStore, del, entries, promisifyRequest } from 'idb-keyval'
import type { Me } from '../contract/keys.ts'
import { randomHex } from '../util/hash.ts'
import { DAY_MS } from '../util/time.ts'

export interface StoredDraft {
  value: unknown
  /** New with each edit. */
  revision: string
  editedAt: number
}

type Slot = [tenant: string, person: string, draft: string]

const KEEP_MS = 30 * DAY_MS

// IndexedDB, since a launch may hold 16 MiB of sources and local storage stops at 5.
const database = createStore('flight', 'drafts')

/** Commits at once. Left to commit by itself, a write is lost if a reload follows the keystroke. */
function put(slot: Slot, draft: StoredDraft): Promise<void> {
  return database('readwrite', (store) => {
    store.put(draft, slot)
    store.transaction.commit()
    return promisifyRequest(store.transaction)
  })
}

/**
 * One person's unsent forms. They belong to a name in a tenant and not to a key, because each
 * console link makes a new key for the same person.
 */
export class DraftStore {
  readonly #owner: [tenant: string, person: string]
  readonly #drafts = new Map<string, StoredDraft>()
  /** The last write of each draft that has not reached the disk. */
  readonly #unwritten = new Map<string, Promise<void>>()

  /** Where each tab says what it writes, since all of them write to the same slots. */
  readonly #tabs: BroadcastChannel
  readonly #typedHere = new Set<string>()
  readonly #overwritten = new Set<string>()

  private constructor({ tenant, name }: Me) {
    this.#owner = [tenant, name]
    this.#tabs = new BroadcastChannel(JSON.stringify(this.#owner))
    this.#tabs.onmessage = ({ data }) => this.#typedHere.has(data) && this.#overwritten.add(data)
  }

  static async open(me: Me): Promise<DraftStore> {
    const store = new DraftStore(me)
    // A browser that refuses storage must not lock its user out. `isAtRisk` covers their drafts.
    const all = await entries<Slot, StoredDraft>(database).catch(() => [])
    for (const [slot, draft] of all) {
      const [tenant, person, name] = slot
      if (Date.now() - draft.editedAt > KEEP_MS) Promise.allSettled([del(slot, database)])
      else if (tenant === me.tenant && person === me.name) store.#drafts.set(name, draft)
    }
    return store
  }

  /** Whether closing the tab now would lose something. */
  get isAtRisk(): boolean {
    return [...this.#unwritten.keys(), ...this.#overwritten].some((name) => this.#drafts.has(name))
  }

  get(name: string): StoredDraft | undefined {
    return this.#drafts.get(name)
  }

  set(name: string, value: unknown): void {
    const draft = { value, revision: randomHex(16), editedAt: Date.now() }
    this.#drafts.set(name, draft)
    this.#typedHere.add(name)
    this.#track(name, put([...this.#owner, name], draft))
  }

  delete(name: string): void {
    this.#drafts.delete(name)
    this.#track(name, del([...this.#owner, name], database))
  }

  #track(name: string, write: Promise<void>): void {
    this.#overwritten.delete(name)
    this.#tabs.postMessage(name)
    this.#unwritten.set(name, write)
    Promise.allSettled([
      write.then(() => this.#unwritten.get(name) === write && this.#unwritten.delete(name)),
    ])
  }
}
