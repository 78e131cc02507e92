import type { DelayEvent, JournalEvent } from '../contract/events.ts'
import type { PieceRedactor } from '../util/redact.ts'
import { SSE_KEEP_ALIVE, sseFrame } from './sse.ts'

/** The text of one call, as it came but for the operator's keys. */
interface LiveText {
  /** The `seq` of the event that began it. */
  seq: number
  pieces: string[]
  redactor: PieceRedactor
}

/** A viewer holds places in what the flight already has, and no queue, so a slow one costs nothing. */
interface Viewer {
  sent: number
  drafts: Map<string, { draft: LiveText; pieces: number; offset: number }>
  /** The latest change to each node's delay that it has not been sent. */
  delays: Map<string, DelayEvent>
  /** `REST_MS` after its last write. */
  restsUntil: number
  /** Set while news waits for the rest to end, and for whatever else has come at the same moment. */
  hold?: ReturnType<typeof setTimeout>
  wake?: () => void
}

const KEEP_ALIVE_MS = 15_000
/** A write costs far more than the events in it, and a busy flight has thousands a second. */
const REST_MS = 20
const WRITE_LENGTH = 256 * 1024

const encoder = new TextEncoder()

/** A flight's events and live tokens, as SSE. */
export class Feed {
  readonly #drafts = new Map<string, LiveText>()
  readonly #delays = new Map<string, DelayEvent>()
  readonly #viewers = new Set<Viewer>()

  constructor(
    readonly events: readonly JournalEvent[],
    readonly newRedactor: () => PieceRedactor,
  ) {}

  get isWatched(): boolean {
    return this.#viewers.size > 0
  }

  onEvent(event: JournalEvent): void {
    if (event.type === 'attempt.started') {
      const draft: LiveText = { seq: event.seq, pieces: [], redactor: this.newRedactor() }
      this.#drafts.set(event.nodeId, draft)
      for (const viewer of this.#viewers) follow(viewer, event.nodeId, draft)
    } else if (event.type === 'attempt.ended') {
      const draft = this.#drafts.get(event.nodeId)
      if (event.outcome === 'ok') append(draft, draft?.redactor.end())
      else draft?.pieces.splice(0)
      this.#drafts.delete(event.nodeId)
    } else if (event.type === 'flight.ended') {
      for (const viewer of this.#viewers) release(viewer)
      return
    }
    this.#wake()
  }

  onText(nodeId: string, text: string): void {
    const draft = this.#drafts.get(nodeId)
    append(draft, draft?.redactor.push(text))
    this.#wake()
  }

  onDelay(event: DelayEvent): void {
    // An ended delay is kept too, for a viewer that saw it begin and has since reconnected.
    this.#delays.set(event.nodeId, event)
    for (const viewer of this.#viewers) viewer.delays.set(event.nodeId, event)
    this.#wake()
  }

  /** Everything after the event `after`, with the text so far of calls that are open. */
  stream(after: number): ReadableStream<Uint8Array> {
    const viewer: Viewer = {
      sent: Math.min(after, this.events.length),
      drafts: new Map(),
      delays: new Map(this.#delays),
      restsUntil: 0,
    }
    for (const [nodeId, draft] of this.#drafts) follow(viewer, nodeId, draft)
    this.#viewers.add(viewer)
    let owed = SSE_KEEP_ALIVE
    let isBehind = true
    const timer = setInterval(() => {
      owed = SSE_KEEP_ALIVE
      viewer.wake?.()
    }, KEEP_ALIVE_MS)
    const leave = (): void => {
      clearInterval(timer)
      clearTimeout(viewer.hold)
      this.#viewers.delete(viewer)
    }
    const isDone = (): boolean => this.events[viewer.sent - 1]?.type === 'flight.ended'
    return new ReadableStream({
      pull: async (controller) => {
        const next = (): string =>
          isBehind || viewer.hold === undefined ? this.#news(viewer) || owed : ''
        let text = next()
        while (!text) {
          await new Promise<void>((resolve) => {
            viewer.wake = resolve
          })
          text = next()
        }
        owed = ''
        controller.enqueue(encoder.encode(text))
        isBehind = text.length >= WRITE_LENGTH
        viewer.restsUntil = Date.now() + REST_MS
        if (!isDone()) return
        leave()
        controller.close()
      },
      cancel: leave,
    })
  }

  #wake(): void {
    for (const viewer of this.#viewers)
      viewer.hold ??= setTimeout(release, Math.max(viewer.restsUntil - Date.now(), 0), viewer)
  }

  #news(viewer: Viewer): string {
    let text = ''
    while (viewer.sent < this.events.length && text.length < WRITE_LENGTH) {
      const event = this.events[viewer.sent] as JournalEvent
      if (event.type === 'attempt.ended') text += tokens(viewer, event.nodeId, true)
      text += sseFrame(event)
      viewer.sent++
    }
    for (const nodeId of viewer.drafts.keys()) {
      if (text.length < WRITE_LENGTH) text += tokens(viewer, nodeId, false)
    }
    if (viewer.sent === this.events.length && this.events.at(-1)?.type !== 'flight.ended')
      for (const nodeId of viewer.delays.keys()) text += delayOf(viewer, nodeId)
    return text
  }
}

function release(viewer: Viewer): void {
  clearTimeout(viewer.hold)
  viewer.hold = undefined
  viewer.wake?.()
}

function delayOf(viewer: Viewer, nodeId: string): string {
  const event = viewer.delays.get(nodeId)
  viewer.delays.delete(nodeId)
  return event ? sseFrame(event) : ''
}

function append(draft: LiveText | undefined, text: string | undefined): void {
  if (text) draft?.pieces.push(text)
}

function follow(viewer: Viewer, nodeId: string, draft: LiveText): void {
  viewer.drafts.set(nodeId, { draft, pieces: 0, offset: 0 })
}

/** What the viewer has not had of a draft whose start it has seen, as one event. */
function tokens(viewer: Viewer, nodeId: string, isLast: boolean): string {
  const place = viewer.drafts.get(nodeId)
  if (!place || place.draft.seq > viewer.sent) return ''
  if (isLast) viewer.drafts.delete(nodeId)
  const { draft, offset } = place
  if (draft.pieces.length <= place.pieces) return ''
  const text = draft.pieces.slice(place.pieces).join('')
  place.pieces = draft.pieces.length
  place.offset += text.length
  return sseFrame({ type: 'token', nodeId, offset, text })
}
