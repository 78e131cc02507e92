import { distance } from 'fastest-levenshtein'
import { LIMITS } from '../contract/limits.ts'
import { check, formatPath, MAX_ISSUES } from '../contract/parse.ts'
import { type Fault, Problem } from '../contract/problem.ts'
import type { Source } from '../contract/source.ts'
import { TrialTask, taskIdOf } from '../contract/trial-request.ts'
import { quote } from '../util/suggest.ts'
import { messageOf } from '../util/text.ts'
import { count } from './amounts.ts'
import { csvEntries } from './task-file/csv.ts'
import { type Entry, type Field, faultAt, fieldOf, folded, malformed } from './task-file/fields.ts'
import { jsonLinesEntries, yamlEntries } from './task-file/yaml.ts'

export interface TaskFile {
  tasks: TrialTask[]
  /** To show before the trial starts. */
  warnings: string[]
}

/** Gives the source at a path that a task names, or throws an error that says why not. */
export type ReadSource = (path: string) => Source

const noFiles: ReadSource = (path) => {
  throw new Error(`Only \`flight trial\` can read ${quote(path)}. Here a source is {id, text}.`)
}

/** A chat's code block, saved with its fences. The first leaves a blank line, so that lines keep their numbers. */
const unfenced = (text: string): string => /^```\w*(\n.*\n)```\s*$/s.exec(text)?.[1] ?? text

/** By the file's ending, and for a pipe or a `.txt` by how it begins. */
function entriesOf(name: string, text: string): Entry[] {
  if (/\.[ct]sv$/i.test(name)) return csvEntries(text)
  if (/^\s*\{\s*".*\}[, \t]*$/m.exec(text)?.index === 0) return jsonLinesEntries(text)
  const isYaml = /\.(ya?ml|jsonl?|ndjson)$/i.test(name) || /^(#.*\n|\s)*([[{-]|tasks:)/.test(text)
  return isYaml ? yamlEntries(text) : csvEntries(text)
}

/** An entry's values by field. The names that are not used are added to `unused`. */
function fieldsOf({ values }: Entry, unused: Set<string>): Partial<Record<Field, unknown>> {
  const given = new Set(values.map(([name]) => folded(name)))
  const names = new Map<Field, string>()
  const fields: Partial<Record<Field, unknown>> = {}
  for (const [name, value] of values) {
    const field = fieldOf(name)
    // Beside `task`, a `question` is just another column.
    if (!field || (given.has(field) && folded(name) !== field)) {
      if (value !== '' && name !== '') unused.add(name)
      continue
    }
    const rival = names.get(field)
    if (rival) throw new Error(`${quote(rival)} and ${quote(name)} could both be the ${field}.`)
    names.set(field, name)
    if (value !== '' && value !== null) fields[field] = value
  }
  // With its answers ignored, the trial would pay judges, or a grader would fail every arm.
  const slip = values.find(([name]) => distance(folded(name), 'expected') <= 2)
  if (slip && !names.has('expected')) throw new Error(`Is ${quote(slip[0])} meant as "expected"?`)
  return fields
}

/** A cell holds a path on each line, or a JSON list. */
function sourcesOf(given: unknown, read: ReadSource): unknown[] {
  if (typeof given !== 'string')
    return [given].flat().map((each) => (typeof each === 'string' ? read(each) : each))
  const list = given.startsWith('[') ? JSON.parse(given) : given.trim().split(/\s*\n\s*/)
  return sourcesOf(list, read)
}

const asText = (value: unknown): unknown => (typeof value === 'object' ? value : String(value))

function taskOf(entry: Entry, unused: Set<string>, read: ReadSource): unknown {
  const { id, task = '', expected, sources } = fieldsOf(entry, unused)
  return {
    ...(id !== undefined && { id: asText(id) }),
    task: asText(task),
    ...(expected !== undefined && { expected }),
    ...(sources !== undefined && { sources: sourcesOf(sources, read) }),
  }
}

/** A repeated task counts twice, and so makes an interval narrower than the evidence is. */
function repeatWarnings(tasks: TrialTask[]): string[] {
  const distinct = new Set(tasks.map(({ task, sources }) => JSON.stringify([task, sources])))
  if (distinct.size === tasks.length) return []
  return [
    `Only ${count(distinct.size)} of the ${count(tasks.length)} tasks differ. The result speaks for those, and not for new ones.`,
  ]
}

/** The tasks in a file of CSV, JSON Lines, JSON or YAML. Throws a `Problem` with each fault's line. */
export function parseTasks(name: string, text: string, read: ReadSource = noFiles): TaskFile {
  const entries = entriesOf(name, unfenced(text.replace(/\r+\n|\r/g, '\n')))
  if (entries.length === 0) throw malformed(undefined, 'There is no task in it.')
  if (entries.length > LIMITS.trialTasks) {
    const message = `It has ${count(entries.length)} tasks, and a trial takes ${count(LIMITS.trialTasks)}.`
    throw Problem.of('too_large', [faultAt(undefined, message)])
  }
  const tasks: TrialTask[] = []
  const faults: Fault[] = []
  const unused = new Set<string>()
  const lineOfId = new Map<string, number | undefined>()
  for (const [index, entry] of entries.entries()) {
    const { line } = entry
    try {
      const { value, issues = [] } = check(TrialTask, taskOf(entry, unused, read))
      faults.push(...issues.map(({ path, message }) => ({ path: formatPath(path), message, line })))
      if (!value) continue
      const id = taskIdOf(value, index)
      if (lineOfId.has(id)) throw new Error(`Line ${lineOfId.get(id)} has the id ${quote(id)} too.`)
      lineOfId.set(id, line)
      tasks.push(value)
    } catch (error) {
      // A fault of the header is the same in every row.
      const message = messageOf(error)
      if (!faults.some((fault) => fault.message === message)) faults.push(faultAt(line, message))
    }
  }
  if (faults.length > 0) throw Problem.of('invalid', faults.slice(0, MAX_ISSUES))
  const ignored = unused.size > 0 ? [`Not used, and seen by no model: ${quote([...unused])}.`] : []
  return { tasks, warnings: [...ignored, ...repeatWarnings(tasks)] }
}
