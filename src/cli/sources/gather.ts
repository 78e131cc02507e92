import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import picomatch from 'picomatch'
import { LIMITS } from '../../contract/limits.ts'
import type { Source } from '../../contract/requests.ts'
import { holdsPrivateKey, type LeftOut, usuallyHoldsSecrets } from '../../files/kinds.ts'
import {
  type Candidate,
  checkListed,
  type Selection,
  select,
  TooManySources,
} from '../../files/selection.ts'
import { quote } from '../../util/suggest.ts'
import { byteLength } from '../../util/text.ts'
import { CliError } from '../errors.ts'
import { isFolder, isThere, readPiped, readText, STDIN } from '../input.ts'
import { warn } from '../terminal/print.ts'
import { candidateAt, realPath, withSlashes } from './disk.ts'
import { idOf, isGlob, type Listed, Lister } from './listing.ts'
import { leftOutLines, SEND_ANYWAY } from './report.ts'

/** What one `--source` led to. */
interface Group {
  values: string[]
  listed: Listed[]
}

const isPattern = (value: string): boolean => !isThere(value) && isGlob(value)
const isExclusion = (value: string): boolean => /^!./.test(value) && !isThere(value)

/** In most shells `.*` also gives `.` and `..`, and nobody means the folder above by it. */
function withoutDots(values: string[]): string[] {
  const dots = values.flatMap((value) =>
    /(?:^|\/)\.$/.test(value) && values.includes(`${value}.`) ? [value, `${value}.`] : [],
  )
  return values.filter((value) => !dots.includes(value))
}

async function readNamed(value: string): Promise<[path: string, source: Source]> {
  if (value === STDIN)
    return [STDIN, { id: 'stdin', text: await readPiped('a source', LIMITS.sourceBytes) }]
  const text = await readText(value, 'a source', LIMITS.sourceBytes)
  if (text === '') warn(`${value} is empty.`)
  // Such as the pipe of `<(git diff)`, which is in no folder.
  if (!statSync(value).isFile()) return [value, { id: value, text }]
  if (usuallyHoldsSecrets(withSlashes(resolve(value))) || holdsPrivateKey(text))
    warn(`${value} may hold secrets. It is sent because it was named.`)
  return [realPath(value), { id: idOf(value), text }]
}

/** Whether a value such as `!docs` takes this file out. As in `.gitignore`, `!*.sql` holds at any depth. */
function excluder(exclusions: string[]): (file: Listed) => boolean {
  const globs = exclusions
    .map((value) => value.slice(1))
    .map((glob) => (isPattern(glob) && !glob.includes('/') ? `**/${glob}` : idOf(glob)))
    .flatMap((glob) => [glob, `${glob}/**`])
  const matches = picomatch(globs, { dot: true })
  // No `**` crosses a `..`, and it would miss every file of a folder beside the working one.
  const anywhere = picomatch(
    globs.filter((glob) => glob.startsWith('**')),
    { dot: true },
  )
  const isOut = (id: string): boolean => matches(id) || anywhere(id.replace(/^(?:\.\.\/)+/, ''))
  // A link would send the text of an excluded file under its own name.
  return ({ id, path, isLink }) => isOut(id) || (isLink === true && isOut(idOf(path)))
}

function nothingIn({ values, listed }: Group, unfit: LeftOut[]): CliError {
  const ids = new Set(listed.map(({ id }) => id))
  const leftOut = [...leftOutOf(listed), ...unfit.filter(({ file }) => ids.has(file))]
  const name = `${quote(values[0] ?? '')}${values.length > 1 ? ' and what follows it' : ''}`
  const why =
    leftOut.length > 0
      ? ['All is left out:', ...leftOutLines(leftOut), SEND_ANYWAY]
      : ['No file is there.']
  return new CliError('no_sources', `${name} gives no source. ${why.join('\n')}`)
}

const leftOutOf = (listed: Listed[]): LeftOut[] =>
  listed.flatMap(({ id, reason }) => (reason ? { file: id, reason } : []))

async function gather(lists: string[][]): Promise<Selection> {
  if (lists.flat().every(isExclusion))
    throw new CliError('usage', 'A --source with ! only leaves files out. Add one, such as -s .')
  const lister = new Lister()
  const isExcluded = excluder(lists.flat().filter(isExclusion))
  const named = new Map<string, Source>()
  const groups: Group[] = []
  const candidates: Candidate[] = []
  /** The candidate for each real path. */
  const chosen = new Map<string, Candidate>()
  /** Real paths, in the order in which they were first reached. */
  const reached = new Set<string>()

  async function list(values: string[], ...found: AsyncIterable<Listed>[]): Promise<void> {
    const listed: Listed[] = []
    groups.push({ values, listed })
    for (const some of found) {
      for await (const one of some) {
        const isOut = !one.reason && isExcluded(one)
        listed.push(isOut ? { ...one, reason: 'excluded' } : one)
        if (isOut || one.reason) continue
        reached.add(one.path)
        const known = chosen.get(one.path)
        if (known) {
          // A file goes under its own name, and not under that of a link to it.
          if (!one.isLink) known.id = one.id
          continue
        }
        const candidate = candidateAt(one.path, one.id)
        chosen.set(one.path, candidate)
        candidates.push(candidate)
        checkListed(candidates)
      }
    }
  }

  let namedBytes = 0
  for (const given of lists) {
    const paths = given.filter(isThere)
    const matches = new Set(paths.length > 1 ? paths : [])
    if (matches.size > 0) await list(paths, ...withoutDots(paths).map((path) => lister.match(path)))
    for (const value of given) {
      if (matches.has(value) || isExclusion(value)) continue
      if (isPattern(value)) await list([value], lister.glob(value))
      else if (isFolder(value)) await list([value], lister.folder(value))
      // Past the limit the launch is refused, so the rest need not be read.
      else if (namedBytes <= LIMITS.allSourcesBytes && !named.has(value)) {
        const [path, source] = await readNamed(value)
        if (named.has(path)) continue
        named.set(path, source)
        reached.add(path)
        namedBytes += byteLength(source.text)
      }
    }
  }

  const unnamed = [...chosen].flatMap(([path, candidate]) => (named.has(path) ? [] : candidate))
  const { sources, leftOut: unfit } = await select(unnamed, [...named.values()])
  const byId = new Map(sources.map((source) => [source.id, source]))
  const sourceAt = (path: string): Source | undefined =>
    named.get(path) ?? byId.get(chosen.get(path)?.id ?? '')
  const empty = groups.find(({ listed }) => !listed.some(({ path }) => sourceAt(path)))
  if (empty) throw nothingIn(empty, unfit)
  const passedOver = groups.flatMap(({ listed }) => listed).filter(({ path }) => !sourceAt(path))
  const leftOut = new Map([...leftOutOf(passedOver), ...unfit].map((one) => [one.file, one]))
  return {
    sources: [...reached].flatMap((path) => sourceAt(path) ?? []),
    leftOut: [...leftOut.values()],
  }
}

/**
 * The sources that the values of each `--source` give. A file that stands alone is named, and is
 * sent whatever it is. Several paths may be what the shell made of `*`, so none of them is named.
 */
export function gatherSources(lists: string[][]): Promise<Selection> {
  return gather(lists).catch((error) => {
    throw error instanceof TooManySources ? new CliError('too_large', error.message) : error
  })
}
