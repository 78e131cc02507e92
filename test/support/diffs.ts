import type { FlightClient, Lease } from '../../src/client/index.ts'

/** As `git show` prints a commit. */
export const GIT_SHOW = [
  'commit 0123456789abcdef0123456789abcdef01234567',
  'Author: Ada <ada@example.com>',
  '',
  '    Fix __init__.py so a*b*c works',
  '',
  'diff --git a/pkg/__init__.py b/pkg/__init__.py',
  'index 3b18e51..a042389 100644',
  '--- a/pkg/__init__.py',
  '+++ b/pkg/__init__.py',
  '@@ -1,4 +1,4 @@',
  ' def volume(a, b, c):',
  '-    return a*b+c',
  '+    return a*b*c',
  ' ',
  ' __all__ = ["volume"]',
  'diff --git "a/caf\\303\\251.sql" "b/caf\\303\\251.sql"',
  'index 1c0ffee..2c0ffee 100644',
  '--- "a/caf\\303\\251.sql"',
  '+++ "b/caf\\303\\251.sql"',
  '@@ -7 +7 @@',
  '--- drop the table',
  '+++ keep it',
  '',
].join('\n')

/** A patch that adds these files. */
export function patchAdding(files: Record<string, string[]>): string {
  const sections = Object.entries(files).flatMap(([path, lines]) => [
    `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}`,
    `@@ -0,0 +1,${lines.length} @@`,
    lines.map((line) => `+${line}`).join('\n'),
  ])
  return `${sections.join('\n')}\n`
}

/** Does an agent's next piece of work as a runner would, and hands in this patch. */
export async function handIn(client: FlightClient, agent: string, text: string) {
  let lease: Lease | undefined
  while (!lease) lease = await client.claim([agent], { wait: 20 })
  const { leaseToken } = lease
  const patch = { ...(await client.putPatch(leaseToken, Buffer.from(text))), base: 'a'.repeat(40) }
  const output = 'Done.\n\n```diff\ndiff --git a/… b/…\nFiles (1 more, not shown) differ\n```\n'
  await client.complete({ leaseToken, output, patch })
}
