import { and, eq, isNull, type Query, type SQL, sql } from 'drizzle-orm'
import { randomHex } from '../util/hash.ts'
import type { FlightRef } from '../util/ids.ts'
import { type Db, isFlight, type Statement } from './db.ts'
import { prebuilt } from './prebuilt.ts'
import { flights, objects } from './schema.ts'

// Which Durable Object flies which flight. Making an object is slow, and leaves a file behind, so a
// tenant's objects are used again. A flight with no row here has the object that is named after it.

/** For a query of `flights`: the name of an unfinished flight's object. */
export const OBJECT_NAME: SQL<string> = sql`coalesce((select name from objects where flight_id = flights.id), flights.id)`

const take = prebuilt((db, { tenant, id, newName }: FlightRef & { newName: string }) => {
  const isFree = and(isNull(objects.flightId), eq(objects.tenant, tenant))
  const name = sql`coalesce((select ${objects.name} from ${objects} where ${isFree} limit 1), ${newName})`
  return [
    db
      .insert(objects)
      .values({ name, tenant, flightId: id })
      .onConflictDoUpdate({ target: objects.name, set: { flightId: id } })
      .returning({ name: objects.name }),
  ]
})

/** For a launch's batch. Takes one of the tenant's free objects, or names a new one, and returns its name. */
export function takeObject({ tenant, id }: FlightRef): Query[] {
  return take({ tenant, id, newName: `ob_${randomHex(16)}` })
}

/** Offers a flight's object to the next launch. A repeat does nothing, whoever has the object by then. */
export function freeObject(db: Db, flightId: string, onlyIf?: SQL): Statement {
  return db
    .update(objects)
    .set({ flightId: null })
    .where(and(eq(objects.flightId, flightId), onlyIf))
}

/** Takes a flight's object out of the pool for good. The flight then uses an object named after itself. */
export async function retireObject(db: Db, flightId: string): Promise<void> {
  await db.delete(objects).where(eq(objects.flightId, flightId))
}

/** The name of an unfinished flight's object. Null once it has ended, and undefined if there is no such flight. */
export async function findObject(db: Db, ref: FlightRef): Promise<string | null | undefined> {
  const row = await db
    .select({ endedAt: flights.endedAt, name: OBJECT_NAME })
    .from(flights)
    .where(isFlight(ref))
    .get()
  return row && (row.endedAt === null ? row.name : null)
}
