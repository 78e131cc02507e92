import { type Document, isAlias, isMap, isScalar, isSeq, type Scalar } from 'yaml'
import { pasteFaults } from '../../contract/paste-faults.ts'
import { Problem } from '../../contract/problem.ts'
import { TrialRequest } from '../../contract/trial-request.ts'
import { quote } from '../../util/suggest.ts'
import { messageOf } from '../../util/text.ts'
import { readYaml } from '../yaml-file.ts'
import { type Entry, fieldOf, folded, malformed } from './fields.ts'

type LineOf = (node: unknown) => number | undefined

/** A number or a boolean is one only if it prints as it was typed. `007` and `1.50` are text. */
function asTyped({ value, source, type, comment }: Scalar, line: number | undefined): unknown {
  // In `task: Fix issue #12`, YAML would drop the number.
  if (type === 'PLAIN' && /^\S/.test(comment ?? ''))
    throw malformed(line, 'A # after a space starts a comment. Put this text in quotes.')
  return value === null || typeof value === 'string' || String(value) === source ? value : source
}

function entryOf(given: unknown, document: Document, lineOf: LineOf): Entry[] {
  const resolved = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node)
  const [item, line] = [resolved(given), lineOf(given)]
  if (isScalar(item))
    return item.value === null ? [] : [{ line, values: [['task', asTyped(item, line)]] }]
  if (!isMap(item)) throw malformed(line, 'A task is its text, or an object with a "task".')
  // In `{task: Hello, world}`, YAML ends the task at the comma and takes the rest as a key.
  if (item.flow && item.items.some(({ value }) => value === null))
    throw malformed(line, 'A comma inside { } ends a value. Put this text in quotes.')
  /** Its own, or one that `<<` merges in. */
  const nodeAt = (map: unknown, name: string): unknown => {
    if (isSeq(map)) return map.items.map((each) => nodeAt(resolved(each), name)).find(Boolean)
    if (!isMap(map)) return undefined
    const merged = map.items.find(({ key }) => isScalar(key) && key.source === '<<')?.value
    return map.get(name, true) ?? nodeAt(resolved(merged), name)
  }
  const values = Object.entries(item.toJS(document)).map(([name, value]): [string, unknown] => {
    const node = resolved(nodeAt(item, name))
    return [name, isScalar(node) ? asTyped(node, lineOf(node)) : value]
  })
  return [{ line, values }]
}

function isSetting(name: string): boolean {
  const ofTrial = name in TrialRequest.shape && name !== 'tasks' && name !== 'name'
  return ofTrial || (fieldOf(name) ?? 'id') !== 'id'
}

/** A document is a list of tasks, an object with that list as `tasks`, or one task. */
function itemsOf({ contents }: Document, lineOf: LineOf): unknown[] {
  const pairs = isMap(contents) ? contents.items : []
  const list = pairs.find(({ key }) => folded(String(key)) === 'tasks')?.value ?? contents
  // Passed over in silence, a budget or a grader would seem to hold.
  const stray = list !== contents && pairs.find(({ key }) => isSetting(String(key)))
  if (stray) {
    const message = `${quote(String(stray.key))} is not read beside "tasks". Put a task's fields in each task, and a trial's in flags or a file of arms.`
    throw malformed(lineOf(stray.key), message)
  }
  if (isSeq(list)) return list.items
  // Lines of plain text are one string to YAML, and would be one task.
  if (isScalar(list)) throw malformed(lineOf(list), 'Start each task with "- ", as a list.')
  return [list]
}

/** YAML or JSON. `line` is given for a text that is one line of its file. */
export function yamlEntries(text: string, line?: number): Entry[] {
  const file = readYaml(text)
  const lineOf: LineOf = (node) => line ?? file.lineOf(node)
  const faults = file.faults.map((fault) => ({ ...fault, line: line ?? fault.line }))
  if (faults.length > 0) throw Problem.of('malformed', [...pasteFaults(text), ...faults])
  return file.documents.flatMap(({ document }) =>
    itemsOf(document, lineOf).flatMap((item) => entryOf(item, document, lineOf)),
  )
}

/** Each line is checked as JSON, then read as YAML, whose parser keeps a number's digits. */
export function jsonLinesEntries(text: string): Entry[] {
  return text.split('\n').flatMap((typed, at) => {
    const json = typed.trim().replace(/,$/, '')
    if (json === '') return []
    try {
      JSON.parse(json)
    } catch (error) {
      throw malformed(at + 1, `Each line must be one JSON object. ${messageOf(error)}`)
    }
    return yamlEntries(json, at + 1)
  })
}
