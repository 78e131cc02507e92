import { spawn } from 'node:child_process'

/** It reads a pipe from this process. A line calls it off, and the pipe's closing sets it off. */
const GUARD = 'read -r _ && exit; kill -9 "$1"; shift; rm -rf -- "$@"'

/**
 * Kills `pid` (a whole group, if negative) and removes `leftovers` should this process die first,
 * even by `kill -9`, which no handler sees. Returns the function that calls it off.
 */
export function tether(pid: number, leftovers: string[] = []): () => void {
  // Windows has no such shell, and ends a process's children with it.
  if (process.platform === 'win32') return () => {}
  const guard = spawn('/bin/sh', ['-c', GUARD, 'flight-tether', `${pid}`, ...leftovers], {
    detached: true,
    env: { PATH: process.env.PATH },
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  guard.unref()
  // A guard that somebody killed has nothing to call off.
  guard.stdin.on('error', () => {})
  return () => void guard.stdin.end('\n')
}
