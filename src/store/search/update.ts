import { log } from '../../logger.ts'
import type { Stores } from '../blobs.ts'
import { mergeBlocks, packBlock, purgeBlock } from './blocks.ts'
import { type Allowance, readTasks, selectUnread } from './tasks.ts'

/** Each minute's share, of what the sweep's other steps leave of an invocation's limits. */
const SHARE = { queries: 160, objects: 2500, ms: 10_000 }

const READ_AT_ONCE = 1000

/** The most that a step on blocks takes. */
const QUERIES_A_STEP = 4

/** The sweep's step: forgets deleted flights, reads new tasks, and keeps the blocks few. */
export async function updateSearch(stores: Stores, now: number): Promise<void> {
  const { db } = stores
  const allowance: Allowance = { queries: SHARE.queries, objects: SHARE.objects }
  const until = Date.now() + SHARE.ms
  const mayGoOn = (): boolean => allowance.queries > 0 && Date.now() < until
  const repeat = async (step: () => Promise<boolean>): Promise<void> => {
    while (mayGoOn()) {
      const didWork = await step()
      allowance.queries -= didWork ? QUERIES_A_STEP : 1
      if (!didWork) return
    }
  }
  await repeat(() => purgeBlock(db, now))
  let flights = 0
  for (let read = 1; read > 0 && mayGoOn(); flights += read) {
    allowance.queries--
    const unread = await selectUnread(db, READ_AT_ONCE)
    read = unread.length && (await readTasks(stores, unread, allowance))
    await repeat(() => packBlock(db))
    await repeat(() => mergeBlocks(db))
  }
  if (flights > 0) log('search.indexed', { flights })
}
