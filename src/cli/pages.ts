import type { Page } from '../contract/fields.ts'
import { LIMITS } from '../contract/limits.ts'

/** Every page of a list as one, or its first `most` items. */
export async function gather<T>(
  read: (query: { cursor?: string; limit: number }) => Promise<Page<T>>,
  most: number = Number.POSITIVE_INFINITY,
): Promise<Page<T>> {
  const items: T[] = []
  let cursor: string | undefined
  do {
    const page = await read({ cursor, limit: Math.min(LIMITS.pageSize, most - items.length) })
    items.push(...page.items)
    cursor = page.nextCursor ?? undefined
  } while (cursor && items.length < most)
  return { items, nextCursor: cursor ?? null }
}
