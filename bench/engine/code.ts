import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { LIMITS } from '../../src/contract/limits.ts'
import type { Source } from '../../src/contract/requests.ts'
import { ROOT } from './engine.ts'

/** The engine's own code, repeated and cut into files, so that words are as common as in real code. */
export function codeFiles(count: number): Source[] {
  const folder = join(ROOT, 'src')
  const code = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('\n')
  const length = Math.floor((LIMITS.allSourcesBytes / LIMITS.sources) * 0.995)
  return Array.from({ length: count }, (_, at) => {
    const start = (at * length) % (code.length - length)
    const text = code.slice(start, start + length)
    return {
      id: `src/part-${at % 50}/file-${at}.ts`,
      text: at === 7 ? `findThisOne ${text}` : text,
    }
  })
}

/** Writes each source at the path that is its id. */
export function writeSources(folder: string, sources: Source[]): void {
  for (const { id, text } of sources) {
    mkdirSync(dirname(join(folder, id)), { recursive: true })
    writeFileSync(join(folder, id), text)
  }
}
