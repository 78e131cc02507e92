import type { ModelRequest } from '../engine/provider.ts'
import type { ReplyBuilder } from './reply-builder.ts'

/** A protocol: how to ask, and what each event of the answer adds to the reply. */
export interface Wire {
  /** Resolves with the headers. It fails as `Post` does. */
  send(request: ModelRequest, signal: AbortSignal): Promise<Response>
  listen(builder: ReplyBuilder): (data: string) => void
}

/** Token counts are money, so anything but a whole number is no count. */
export function countOf(value: unknown): number | undefined {
  return Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined
}
