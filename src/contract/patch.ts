import * as z from 'zod'

const PatchHash = z
  .string()
  .regex(/^[0-9a-f]{64}$/, 'Give a SHA-256, in lower-case hex.')
  .describe('SHA-256 of the patch, in hex.')

const CommitId = z
  .string()
  .regex(/^(?:[0-9a-f]{40}|[0-9a-f]{64})$/, 'Give the whole id of a git commit.')

export const StoredPatch = z.object({ hash: PatchHash, bytes: z.int() }).meta({ id: 'StoredPatch' })
export type StoredPatch = z.infer<typeof StoredPatch>

/** Names a git patch, whose bytes are kept apart. It has none if the agent changed nothing. */
export const Patch = z
  .object({ ...StoredPatch.shape, base: CommitId.describe('The commit that it applies to.') })
  .meta({ id: 'Patch' })
export type Patch = z.infer<typeof Patch>

export const PatchQuery = z
  .strictObject({
    node: z.string().optional().describe("This node's patch, and not that of the flight's output."),
    of: z.enum(['start']).optional().describe('The patch that a follow-up started from.'),
  })
  .refine(({ node, of }) => node === undefined || !of, 'Give either node or of.')
export type PatchQuery = z.infer<typeof PatchQuery>

export const PATCH_TYPE = 'application/octet-stream'

export function patchHashes(holders: { patch?: StoredPatch | null }[]): string[] {
  return [...new Set(holders.flatMap(({ patch }) => patch?.hash ?? []))]
}
