import { formatBytes, LIMITS } from '../contract/limits.ts'
import { MAX_ISSUES, refusal } from '../contract/parse.ts'
import { pinOf } from '../contract/pin.ts'
import { Problem } from '../contract/problem.ts'
import type { TopologyFile } from '../contract/push.ts'
import type { Topology } from '../contract/topology.ts'
import { quote } from '../util/suggest.ts'
import { byteLength } from '../util/text.ts'
import { readDocument, type TopologyDocument } from './document.ts'
import type { Known } from './node-issues.ts'
import { type Topologies, usedBy, useIssues } from './uses.ts'
import { validate } from './validate.ts'

// Topology files that are checked together, by the engine and by `flight topology validate` alike.

export interface ReadFile extends TopologyFile {
  document: TopologyDocument
  topology: Topology
}

/** Goes through every file, and then throws the faults of them all, each with its file's name. */
export function forEachFile<F extends TopologyFile, T>(files: F[], work: (file: F) => T): T[] {
  const problems: Problem[] = []
  const results = files.flatMap((file) => {
    try {
      return [work(file)]
    } catch (error) {
      if (!(error instanceof Problem) || file.name === undefined) throw error
      const faults = error.errors.length > 0 ? error.errors : [{ path: '', message: error.message }]
      problems.push(
        Problem.of(
          error.code,
          faults.map((fault) => ({ file: file.name, ...fault })),
        ),
      )
      return []
    }
  })
  if (!problems[0]) return results
  throw Problem.of(problems[0].code, problems.flatMap(({ errors }) => errors).slice(0, MAX_ISSUES))
}

/** A loop is left in any order, for `checkUses` to refuse. */
function inUseOrder(files: Map<string, ReadFile>): ReadFile[] {
  const seen = new Set<ReadFile>()
  const withUsed = (file: ReadFile | undefined): ReadFile[] => {
    if (!file || seen.has(file)) return []
    seen.add(file)
    const used = usedBy(file.topology).map(
      (name) => files.get(name) ?? files.get(pinOf(name)?.id ?? name),
    )
    return [...used.flatMap(withUsed), file]
  }
  return [...files.values()].flatMap(withUsed)
}

/** Each comes after those that it uses. */
export function readFiles(files: TopologyFile[], known: Known): ReadFile[] {
  if (files.reduce((sum, { text }) => sum + byteLength(text), 0) > LIMITS.pushedBytes) {
    const message = `The files of one push are limited to ${formatBytes(LIMITS.pushedBytes)}.`
    throw Problem.of('too_large', [{ path: '', message }])
  }
  const byId = new Map<string, ReadFile>()
  forEachFile(files, (file) => {
    const document = readDocument(file.text)
    const topology = validate(document, known)
    const first = byId.get(topology.id)
    if (!first) return byId.set(topology.id, { ...file, document, topology })
    const message = `${quote(topology.id)} is also the id in ${first.name ?? 'another file'}.`
    throw refusal('invalid_topology', [{ path: ['id'], message }], document.lineOf)
  })
  return inUseOrder(byId)
}

/** `others` has what these files use and do not hold themselves. */
export function checkUses(files: ReadFile[], others: Topologies): void {
  const given = files.map(({ topology }) => [topology.id, topology] as const)
  const all: Topologies = new Map([...others, ...given])
  forEachFile(files, ({ topology, document }) => {
    const issues = useIssues(topology, all)
    if (issues.length > 0) throw refusal('invalid_topology', issues, document.lineOf)
  })
}
