import type { Page, PageQuery } from './fields.ts'
import { LIMITS } from './limits.ts'

type ReadPage<T> = (query: PageQuery) => Promise<Page<T>>

/** Every page of a list as one, or its first `most` items. */
export async function gather<P extends Page<unknown>>(
  read: (query: PageQuery) => Promise<P>,
  most: number = Number.POSITIVE_INFINITY,
): Promise<P> {
  const items: P['items'] = []
  for (let cursor: string | undefined; ; ) {
    const page = await read({ cursor, limit: Math.min(LIMITS.pageSize, most - items.length) })
    items.push(...page.items)
    if (!page.nextCursor || items.length >= most) return { ...page, items }
    cursor = page.nextCursor
  }
}

export async function everyPage<T>(read: ReadPage<T>): Promise<T[]> {
  return (await gather(read)).items
}
