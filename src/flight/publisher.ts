import type { EventOf } from '../contract/events.ts'
import { isOver } from '../contract/flight.ts'
import { isOpeningEvent, toChunks } from '../flight-log/chunks.ts'
import { saveEnding, saveWaits } from '../store/progress.ts'
import type { IndexedWait } from '../store/waits.ts'
import { hashJson } from '../util/hash.ts'
import { withSeated } from './seated.ts'
import type { Session } from './session.ts'
import { signerOf } from './signing.ts'

/** Changes whenever the wait's row in D1 has to. */
const rowKey = ({ wait, seated }: IndexedWait): string => `${wait.id} ${seated?.keyIds ?? ''}`

/** Writes a flight's state to D1, where lists, people and runners look for it. Each write is safe to repeat. */
export class Publisher {
  /** What D1 is known to show. After a restart that is nothing, and all is written again. */
  #shown: { status: string; waits: Set<string> } | 'ending' | undefined

  constructor(readonly session: Session) {}

  async publish(): Promise<void> {
    if (this.#shown === 'ending') return
    if (isOver(this.session.journal.flight)) return this.#ending()
    await this.#waits(this.#shown)
    await this.session.account.settled()
  }

  async #waits(shown: { status: string; waits: Set<string> } | undefined): Promise<void> {
    const { journal, leases, owner, account } = this.session
    const { flight } = journal
    const latest = journal.events.at(-1)
    const open = flight.waits.filter(({ id }) => !leases.isHeld(id))
    const rows = withSeated(journal, open)
    const added = rows.filter((row) => !shown?.waits.has(rowKey(row)))
    const isShown =
      shown?.status === flight.status && added.length === 0 && shown.waits.size === open.length
    if (isShown && !account.isReportDue && latest?.type !== 'flight.waiting') return
    this.#shown = undefined
    const { webhooks } = await account.publishing(() => saveWaits(owner.db, flight, open, added))
    this.#shown = { status: flight.status, waits: new Set(rows.map(rowKey)) }
    if (latest?.type === 'flight.waiting') owner.announce(latest, flight, webhooks)
    if (added.some(({ wait }) => wait.kind === 'runner'))
      await owner.env.RUNNERS.getByName(flight.tenant).notify()
  }

  async #ending(): Promise<void> {
    const { journal, owner, tidying } = this.session
    const { flight, logged, events } = journal
    const { sign, publicKey } = await signerOf(owner.config)
    const jws = await sign(flight, logged.stored?.planHash ?? (await hashJson(logged.outline)))
    await Promise.all(tidying)
    const later = toChunks(events.filter((event) => !isOpeningEvent(event)))
    const mayFree = owner.owesNothing() && !owner.config.traces
    const webhooks = await saveEnding(owner.db, { flight, events: later, jws, publicKey, mayFree })
    owner.announce(events.at(-1) as EventOf<'flight.ended'>, flight, webhooks)
    this.#shown = 'ending'
    owner.release(mayFree && webhooks.length === 0)
  }
}
