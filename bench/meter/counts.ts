/** The things that Cloudflare bills by number, as the metered worker counts them. */
export const NO_COUNTS = {
  d1Queries: 0,
  d1Writes: 0,
  d1RowsRead: 0,
  d1RowsWritten: 0,
  objectRequests: 0,
  objectRowsWritten: 0,
  objectRowsDeleted: 0,
}
export type Counts = typeof NO_COUNTS

/** Answers with the counts since it was last asked. */
export const COUNTS_PATH = '/counts'
