import { Param, Placeholder, type Query } from 'drizzle-orm'
import { connect, type Db, type Statement } from './db.ts'

// Drizzle takes longer to build a statement than SQLite takes to run it. So those that every flight
// needs are built once, with placeholders.

function queryOf(statement: Statement): Query {
  return (statement as Statement & { toSQL(): Query }).toSQL()
}

/** Drizzle's own `fillPlaceholders` would write a missing JSON value as the text `null`. */
function filled(param: unknown, values: Record<string, unknown>): unknown {
  const slot = param instanceof Param ? param.value : param
  if (!(slot instanceof Placeholder)) return param
  const value = values[slot.name] ?? null
  return param instanceof Param && value !== null ? param.encoder.mapToDriverValue(value) : value
}

/**
 * `build` runs once for each set of names, and gets a placeholder in place of each value. So it may
 * put them into SQL and do nothing else with them. Undefined is written as null.
 */
export function prebuilt<Values extends object>(
  build: (db: Db, values: Values) => Statement[],
): (values: Values) => Query[] {
  const built = new Map<string, Query[]>()
  return (values) => {
    const names = Object.keys(values)
    let queries = built.get(names.join())
    if (!queries) {
      const slots = names.map((name) => [name, new Placeholder(name)])
      queries = build(connect({} as D1Database), Object.fromEntries(slots)).map(queryOf)
      built.set(names.join(), queries)
    }
    return queries.map(({ sql, params }) => ({
      sql,
      params: params.map((param) => filled(param, values as Record<string, unknown>)),
    }))
  }
}

/** A batch that may hold prebuilt statements. Gives the rows of each as SQLite names and types them. */
export async function runBatch<Row>(db: Db, statements: (Statement | Query)[]): Promise<Row[][]> {
  const { $client: d1 } = db
  const queries = statements.map((each) => ('params' in each ? each : queryOf(each)))
  const replies = await d1.batch<Row>(
    queries.map(({ sql, params }) => d1.prepare(sql).bind(...params)),
  )
  return replies.map(({ results }) => results)
}
