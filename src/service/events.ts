import { Problem } from '../contract/problem.ts'
import type { Handover } from '../flight/flight-object.ts'
import { SSE_HEADERS, sseFrame } from '../flight/sse.ts'
import type { FlightRef } from '../util/ids.ts'
import { allow, notFound, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { callObject } from './objects.ts'
import { storedEvents } from './stored.ts'
import { streamOf } from './stream.ts'

async function replay(deps: Deps, ref: FlightRef, after: number): Promise<Response> {
  async function* frames(): AsyncGenerator<string> {
    let exists = false
    for await (const events of storedEvents(deps, ref)) {
      exists = true
      const news = events.filter(({ seq }) => seq > after)
      if (news.length > 0) yield news.map(sseFrame).join('')
    }
    if (!exists) throw notFound('flight')
  }
  const body = await streamOf(frames())
  // 204 is what tells a browser's EventSource to stop reconnecting.
  return body ? new Response(body, { headers: SSE_HEADERS }) : new Response(null, { status: 204 })
}

/** From the flight's object, or from storage once it has ended. A launch knows the object's `name`. */
export async function eventsOf(
  deps: Deps,
  ref: FlightRef,
  after: number,
  launch?: { name: string | undefined; takeHandover(): Handover | undefined },
): Promise<Response> {
  const live = await callObject(
    deps,
    ref,
    (object) => {
      const { at = '', opening } = launch?.takeHandover() ?? {}
      const query = new URLSearchParams({ ...ref, after: `${after}`, at: `${at}` })
      return object.fetch(`https://flight/?${query}`, { method: 'POST', body: opening })
    },
    launch?.name,
  )
  return live && live.status !== 410 ? live : replay(deps, ref, after)
}

/** A flight's events as SSE, from after `lastEventId`, whether or not it has ended. */
export async function getEvents(
  deps: Deps,
  principal: Principal,
  id: string,
  lastEventId: string | undefined,
): Promise<Response> {
  allow(principal, 'read')
  if (lastEventId && !/^\d{1,9}$/.test(lastEventId)) {
    throw new Problem('malformed', 'Last-Event-ID is the id of an event, which is a number.')
  }
  return eventsOf(deps, { tenant: principal.tenant, id }, Number(lastEventId ?? 0))
}
