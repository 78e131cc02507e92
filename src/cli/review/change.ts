import pLimit from 'p-limit'
import { lookalikeFault } from '../../contract/file-text.ts'
import { formatBytes, LIMITS } from '../../contract/limits.ts'
import type { Source } from '../../contract/requests.ts'
import {
  holdsPrivateKey,
  isGenerated,
  type LeftOut,
  maskPemKeys,
  textIn,
  usuallyHoldsSecrets,
} from '../../files/kinds.ts'
import { byteLength } from '../../util/text.ts'
import { CliError } from '../errors.ts'
import { blobsOf, fieldsOf, type Git, GitOverflow, lineOf, readable } from '../git.ts'
import { refuseIfShallow, spanOf } from './revisions.ts'
import { type Entry, type Scratch, withScratch } from './scratch.ts'

export interface Change {
  title: string
  /** The files that the diff holds. */
  files: string[]
  leftOut: LeftOut[]
  /** The diff, and then the new text of as many of its files as there is room for. */
  sources: Source[]
}

/** A changed file. A new one has no `before`, and a deleted one no `after`. */
interface Touched {
  name: string
  before?: Entry
  after?: Entry
  isBinaryToGit: boolean
}

/** No file of a repository has this name. */
const DIFF_ID = '/change.diff'
const LONGEST_SOURCE_ID = 512
const CONTEXT_LINES = 10
/** More whole files than this `review-v1` would not show. */
const WHOLE_FILES_BYTES = 160 * 1024
/** A larger file that git takes for binary is not opened to see if it is. */
const LARGEST_OPENED_BYTES = 8 * 1024 * 1024

/** Plumbing, which reads none of the settings that change what `git diff` prints. */
const DIFF = ['diff-tree', '-r', '--ignore-submodules=none']

const limit = pLimit(8)

function unlessTooLarge(error: unknown): undefined {
  if (!(error instanceof GitOverflow)) throw error
}

async function touchedBetween(git: Git, base: string, head: string): Promise<Touched[]> {
  const fields = await fieldsOf(git([...DIFF, '-M', '-z', '--raw', '--numstat', base, head]))
  const touched: Touched[] = []
  let at = 0
  const next = (): string => fields[at++] ?? ''
  while (fields[at]?.startsWith(':')) {
    const [oldMode = '', mode = '', oldBlob = '', blob = '', status] = next().slice(1).split(' ')
    const oldName = next()
    const name = status?.startsWith('R') ? next() : oldName
    const before = status === 'A' ? undefined : { name: oldName, mode: oldMode, blob: oldBlob }
    const after = status === 'D' ? undefined : { name, mode, blob }
    touched.push({ name, before, after, isBinaryToGit: false })
  }
  // The counts of lines follow in the same order, with a rename's two names in fields of their own.
  for (const file of touched) {
    file.isBinaryToGit = next().startsWith('-')
    if (file.before && file.before.name !== file.name) at += 2
  }
  return touched
}

/** Git also calls a file binary for being UTF-16, for a few NULs, or on the word of `.gitattributes`. */
function reviewable(bytes: Buffer): string | undefined {
  const text = textIn(bytes)
  if (text === undefined) return undefined
  const nuls = text.split('\0').length - 1
  return nuls <= 1 + text.length / 4 ? text.replaceAll('\0', '\\0') : undefined
}

/** The entry as UTF-8 text, or undefined if it is no text. */
async function asText(git: Git, entry: Entry | undefined): Promise<Entry | undefined> {
  if (!entry) return undefined
  const read = git(['cat-file', 'blob', entry.blob], { maxBytes: LARGEST_OPENED_BYTES })
  const bytes = await read.catch(unlessTooLarge)
  const text = bytes && reviewable(bytes)
  if (text === undefined) return undefined
  const input = Buffer.from(text)
  return { ...entry, blob: await lineOf(git(['hash-object', '-w', '--stdin'], { input })) }
}

/** The file as it is reviewed, or why it is not. */
async function sort(
  git: Git,
  file: Touched,
  attributes: string[],
  isExcluded: boolean,
): Promise<Touched | LeftOut['reason']> {
  const { name, before, after } = file
  const marked = (...values: string[]): boolean =>
    values.some((value) => attributes.includes(`linguist-generated=${value}`))
  if (isExcluded) return 'excluded'
  if ([name, before?.name ?? name].some(usuallyHoldsSecrets)) return 'may hold secrets'
  if (marked('set', 'true') || (isGenerated(name) && !marked('unset', 'false'))) return 'generated'
  if (attributes.includes('filter=lfs')) return 'in Git LFS'
  if (!file.isBinaryToGit) return file
  const texts = { before: await asText(git, before), after: await asText(git, after) }
  return (after ? texts.after : texts.before) ? { ...file, ...texts } : 'binary'
}

async function diffOf({ git, treeOf }: Scratch, files: Touched[]): Promise<string> {
  // Trees of only these files, so that nothing of the others can get into the diff.
  const base = await treeOf(files.flatMap(({ before }) => before ?? []))
  const head = await treeOf(files.flatMap(({ after }) => after ?? []))
  const ask = [...DIFF, '-M', '--text', `--unified=${CONTEXT_LINES}`, base, head]
  const diff = await git(ask, { maxBytes: LIMITS.outputBytes }).catch(unlessTooLarge)
  if (diff) return maskPemKeys(`${diff}`)
  throw new CliError(
    'too_large',
    `The diff is over ${formatBytes(LIMITS.outputBytes)}, which is more than one review takes. None of it was reviewed. Name a smaller range, or leave files out with --exclude.`,
  )
}

/** The smallest first. The diff holds all of a new file already. */
async function wholeFiles(git: Git, files: Touched[], most: number): Promise<Source[]> {
  const entries = files.flatMap(({ before, after }) =>
    before && after?.mode.startsWith('100') && before.blob !== after.blob ? after : [],
  )
  const blobs = await blobsOf(
    git,
    entries.slice(0, most).map(({ blob }) => blob),
    WHOLE_FILES_BYTES,
  )
  const read = entries.slice(0, most).flatMap(({ name, blob }) => {
    const bytes = blobs.get(blob)
    const source = bytes && { id: readable(name), text: `${bytes}` }
    const isFit = source && source.id.length <= LONGEST_SOURCE_ID && !lookalikeFault(source.text)
    return isFit && !holdsPrivateKey(source.text) ? [source] : []
  })
  let bytes = 0
  return read
    .sort((one, other) => one.text.length - other.text.length)
    .filter(({ text }) => {
      bytes += byteLength(text)
      return bytes <= WHOLE_FILES_BYTES
    })
}

/** What changed, as sources for `review-v1`, of which there may be `room`. */
export function readChange(
  ref: string | undefined,
  excludes: string[],
  room: number,
): Promise<Change> {
  return withScratch(async (scratch) => {
    const { git, here } = scratch
    const span = await spanOf(git, ref)
    const base = span.base ?? (await scratch.treeOf([]))
    const head = span.head ?? (await scratch.workingTree())
    const touched = await touchedBetween(git, base, head)
    if (touched.length === 0 && ref === undefined)
      await refuseIfShallow(git, 'No change is to be seen.')
    const matching = [...DIFF, '-z', '--name-only', base, head, '--', ...excludes]
    const excluded = new Set(excludes.length > 0 ? await fieldsOf(here(matching)) : [])
    const names = touched.map(({ name }) => name)
    // As they were before the change, so that it cannot take its own files out of the review.
    const attributes = await scratch.attributesIn(base, names, ['linguist-generated', 'filter'])
    const sorted = await limit.map(touched, (file) =>
      sort(git, file, attributes.get(file.name) ?? [], excluded.has(file.name)),
    )
    const kept = sorted.filter((one) => typeof one !== 'string')
    const leftOut = sorted.flatMap((reason, at) =>
      typeof reason === 'string' ? { file: readable(names[at] ?? ''), reason } : [],
    )
    const diff = await diffOf(scratch, kept)
    const sources = diff
      ? [{ id: DIFF_ID, text: diff }, ...(await wholeFiles(git, kept, room - 1))]
      : []
    return { title: span.title, files: kept.map(({ name }) => readable(name)), leftOut, sources }
  })
}
