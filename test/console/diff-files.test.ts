import { applyPatch, createTwoFilesPatch } from 'diff'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { type DiffFile, diffOf, splitDiffs } from '../../src/console/ui/diff-files.ts'
import { interdiff } from '../../src/console/ui/interdiff.ts'
import { GIT_SHOW } from '../support/diffs.ts'

const SIGNS = { added: '+', removed: '-', same: ' ', note: '' }
const written = ({ lines }: DiffFile) => lines.map(({ kind, text }) => SIGNS[kind] + text)
const filesIn = (text: string) =>
  splitDiffs(text).flatMap((part) => (Array.isArray(part) ? part : []))

it('keeps the words round a diff, and reads a removed line that looks like a header', () => {
  const [message, files, after] = splitDiffs(`${GIT_SHOW}\n- Is this right?`)
  expect(message).toContain('Fix __init__.py so a*b*c works')
  expect(after).toBe('\n- Is this right?')
  expect((files as DiffFile[]).map(({ name }) => name)).toEqual(['pkg/__init__.py', 'café.sql'])
  expect((files as DiffFile[])[1].lines.slice(1)).toEqual([
    { kind: 'removed', text: '-- drop the table', number: 7 },
    { kind: 'added', text: '++ keep it', number: 7 },
  ])
})

it.each([
  ['with CRLF', GIT_SHOW.replaceAll('\n', '\r\n')],
  ['in colour', GIT_SHOW.replace(/^(?:[-+@]|diff).*/gm, '\x1b[1;32m$&\x1b[m')],
  ['with blank lines trimmed', GIT_SHOW.replace(/^ $/gm, '').trim()],
  ['with a byte order mark', `\ufeff${GIT_SHOW.slice(GIT_SHOW.indexOf('diff'))}`],
])('reads a diff that was saved %s as the clean one', (_, text) => {
  expect(filesIn(text)).toEqual(filesIn(GIT_SHOW))
})

it('names renamed, deleted and binary files, and leaves other text as it is', () => {
  const text = [
    'diff --git a/old name b/new name\nsimilarity index 100%\nrename from old name\nrename to new name',
    'diff --git a/logo.png b/logo.png\nindex 1..2\nGIT binary patch\nliteral 4\nLcmZQzWMT#Y01f~L\n',
    'diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x',
  ].join('\n')
  expect(filesIn(text).map(({ name, isBinary }) => [name, isBinary])).toEqual([
    ['old name → new name', false],
    ['logo.png', true],
    ['gone', false],
  ])
  const notes = '- one\r\n+ two\n--- three\n+++ four\ndiff --git is a command\n'
  expect(splitDiffs(notes)).toEqual([notes])
})

const line = fc.constantFrom(
  'a',
  'b',
  '',
  '-- x',
  '++ y',
  '@@ -1 +1 @@',
  'diff --git a/x b/x',
  'c\r',
)
const text = fc
  .array(line, { maxLength: 20 })
  .map((lines) => lines.map((one) => `${one}\n`).join(''))

it('shows lines that turn the one text into the other, from two texts or from their patch', () => {
  fc.assert(
    fc.property(text, text, (before, after) => {
      fc.pre(before !== after)
      const read = filesIn(createTwoFilesPatch('f', 'f', before, after))
      expect(read).toHaveLength(1)
      for (const file of [read[0], diffOf(before, after)]) {
        const patch = `${written(file).join('\n')}\n`
        expect(applyPatch(before, patch, { autoConvertLineEndings: false })).toBe(after)
      }
    }),
    { seed: 16, numRuns: 300 },
  )
})

it('tells what changed between two patches of one base, by the lines of the whole file', () => {
  const base = Array.from({ length: 40 }, (_, at) => `line ${at}\n`)
  const edit = fc.tuple(
    fc.nat(40),
    fc.nat(2),
    fc.array(fc.constantFrom('x\n', 'y\n'), { maxLength: 2 }),
  )
  const version = fc
    .array(edit, { maxLength: 3 })
    .map((edits) =>
      edits.reduce((all, [at, cut, put]) => all.toSpliced(at, cut, ...put), base).join(''),
    )
  const patchTo = (text: string) => filesIn(createTwoFilesPatch('f', 'f', base.join(''), text))
  const changes = (file?: DiffFile) =>
    file?.lines.filter(({ kind }) => kind === 'added' || kind === 'removed') ?? []
  fc.assert(
    fc.property(version, version, (first, second) => {
      const [file] = interdiff(patchTo(first), patchTo(second))
      expect(changes(file)).toEqual(changes(diffOf(first, second)))
    }),
    { seed: 16, numRuns: 300 },
  )
})

it('gives up on matching two huge texts that share nothing, and loses no line of either', () => {
  const [before, after] = ['a', 'b'].map((sign) =>
    Array.from({ length: 5000 }, (_, at) => sign + at).join('\n'),
  )
  expect(diffOf(before, after).lines).toHaveLength(10_001)
  expect(diffOf(before, `${before}\n`).lines).toEqual([])
})
