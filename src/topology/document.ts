import {
  Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Pair,
  parseAllDocuments,
  visit,
} from 'yaml'
import { formatBytes, LIMITS } from '../contract/limits.ts'
import { type Issue, MAX_ISSUES, type Path } from '../contract/parse.ts'
import { pasteFaults } from '../contract/paste-faults.ts'
import { type Fault, Problem } from '../contract/problem.ts'
import { EXTENSION, Topology } from '../contract/topology.ts'
import { quote } from '../util/suggest.ts'
import { byteLength, clip, messageOf } from '../util/text.ts'
import { fieldOf, meaningOf } from './spelling.ts'

/** A topology file that has been read but not yet checked. */
export interface TopologyDocument {
  value: unknown
  issues: Issue[]
  /** Its text, if that has comments or anchors, which would be lost with it. */
  text?: string
  lineOf(path: Path): number | undefined
}

/** Enough for an alias on every edge and a few on every node. */
const MAX_ALIASES = LIMITS.edges + 4 * LIMITS.nodes

function tooLarge(what: string): Problem {
  const message = `A topology is limited to ${formatBytes(LIMITS.topologyBytes)}${what}.`
  return Problem.of('too_large', [{ path: '', message }])
}

function keyOf(pair: Pair): string {
  return String(isScalar(pair.key) ? pair.key.source : pair.key)
}

/** These hold the user's own JSON, where `Role` is no slip for a node's `role`. */
const OWN_JSON = ['schema', 'equals', 'notEquals']

/** An `x-` key that holds an anchor may hold the fields of a node, which are read as any node's are. */
function isOwnJson(pair: Pair): boolean {
  const key = keyOf(pair)
  return EXTENSION.test(key) ? !holdsAnchor(pair.value) : OWN_JSON.includes(fieldOf(key))
}

function holdsAnchor(value: unknown): boolean {
  let anchored = false
  if (isNode(value)) {
    visit(value, {
      Value: (_, node) => {
        anchored ||= Boolean(node.anchor)
      },
    })
  }
  return anchored
}

/** Every part of the user's own JSON, wherever an anchor has put it. */
function verbatimNodes(document: Document): Set<unknown> {
  const anchors = new Map<string, unknown[]>()
  const nodes = new Set<unknown>()
  visit(document, {
    Pair: (_, pair) => void (isOwnJson(pair) && nodes.add(pair.value)),
    Value(_, node): void {
      if (!node.anchor) return
      if (!anchors.has(node.anchor)) anchors.set(node.anchor, [])
      anchors.get(node.anchor)?.push(node)
    },
  })
  // The set grows as it is read.
  for (const node of nodes) {
    if (isSeq(node)) for (const item of node.items) nodes.add(item)
    if (isMap(node)) for (const { value } of node.items) nodes.add(value)
    if (isAlias(node))
      for (const target of anchors.get(node.source)?.splice(0) ?? []) nodes.add(target)
  }
  return nodes
}

/** Respells keys and values in place, and finds repeated keys (the parser's own check is quadratic). */
function tidy(node: unknown, path: Path, issues: Issue[], verbatim: Set<unknown>): void {
  const mayRespell = !verbatim.has(node)
  const field = path.findLast((step) => typeof step === 'string')
  if (mayRespell && isScalar(node) && field) node.value = meaningOf(field, node)
  if (isSeq(node))
    for (const [at, item] of node.items.entries()) tidy(item, [...path, at], issues, verbatim)
  if (!isMap(node)) return
  const written = new Set(node.items.map(keyOf))
  const seen = new Set<string>()
  for (const pair of node.items) {
    const meant = fieldOf(keyOf(pair))
    // Beside `name`, a `Name` is no slip of case: it holds an anchor, or is an unknown field.
    if (mayRespell && isScalar(pair.key) && !written.has(meant))
      pair.key.value = pair.key.source = meant
    const key = keyOf(pair)
    if (seen.has(key))
      issues.push({ path: [...path, key], message: `${quote(key)} is given twice.` })
    if (key !== '<<') seen.add(key)
    tidy(pair.value, [...path, key], issues, verbatim)
  }
}

/** Refuses a file whose aliases would expand past the limit, before anything expands them. */
function checkExpansion(document: Document): void {
  const sizes = new Map<string, number>()
  let aliases = 0
  const sizeOf = (node: unknown): number => {
    if (isAlias(node)) return ++aliases > MAX_ALIASES ? Infinity : (sizes.get(node.source) ?? 0)
    if (!isNode(node)) return 0
    // An alias inside its own anchor has no end.
    if (node.anchor) sizes.set(node.anchor, Infinity)
    let size = isScalar(node) ? (node.source?.length ?? 0) + 1 : 1
    if (isSeq(node)) for (const item of node.items) size += sizeOf(item)
    if (isMap(node)) for (const { key, value } of node.items) size += sizeOf(key) + sizeOf(value)
    if (node.anchor) sizes.set(node.anchor, size)
    return size
  }
  if (sizeOf(document.contents) > LIMITS.topologyBytes)
    throw tooLarge(', with its aliases expanded')
}

/** Top-level keys that are no field and only hold anchors, such as `defaults: &judge {…}`. */
function anchorHolders(document: Document): string[] {
  if (!isMap(document.contents)) return []
  return document.contents.items.flatMap((pair) => {
    const key = keyOf(pair)
    const isKept = Object.hasOwn(Topology.shape, key) || EXTENSION.test(key)
    return !isKept && holdsAnchor(pair.value) ? key : []
  })
}

/** Where `path` is, or else the nearest thing above it that the file has. */
function offsetOf(node: unknown, [step, ...rest]: Path): number | undefined {
  if (step === undefined) return undefined
  if (isSeq(node)) {
    const item = node.items[Number(step)]
    return isNode(item) ? (offsetOf(item, rest) ?? item.range?.[0]) : undefined
  }
  const pair = isMap(node) ? node.items.findLast((item) => keyOf(item) === step) : undefined
  return pair && isNode(pair.key) ? (offsetOf(pair.value, rest) ?? pair.key.range?.[0]) : undefined
}

function read(text: string): TopologyDocument {
  const lines = new LineCounter()
  const options = { lineCounter: lines, merge: true, uniqueKeys: false, prettyErrors: false }
  const documents = parseAllDocuments(text, { ...options, logLevel: 'silent' })
  // A stray `---` makes an empty document, which is no reason to refuse the one beside it.
  const [document = new Document(), another] = documents.filter(
    ({ contents }) => !isScalar(contents) || contents.value !== null,
  )
  const errors = [
    ...documents.flatMap(({ errors }) => errors),
    ...(another ? [{ message: 'A file holds one topology.', pos: another.range }] : []),
  ]
  if (errors.length > 0) {
    const faults = errors.slice(0, MAX_ISSUES).map(
      ({ message, pos }): Fault => ({
        path: '',
        message: clip(message, 300),
        line: lines.linePos(pos[0]).line,
      }),
    )
    throw Problem.of('malformed', [...pasteFaults(text), ...faults])
  }
  const issues: Issue[] = []
  tidy(document.contents, [], issues, verbatimNodes(document))
  checkExpansion(document)
  const value = document.toJS({ maxAliasCount: -1 })
  for (const key of anchorHolders(document)) delete value[key]
  return {
    value,
    issues,
    text: [...new Lexer().lex(text)].some((token) => /^[#&]/.test(token)) ? text : undefined,
    lineOf: (path) => lines.linePos(offsetOf(document.contents, path) ?? 0).line,
  }
}

/** Reads YAML, and so JSON too, whatever content type it came under. */
export function readDocument(text: string): TopologyDocument {
  if (byteLength(text) > LIMITS.topologyBytes) throw tooLarge('')
  try {
    return read(text.replace(/\r\n?/g, '\n'))
  } catch (error) {
    if (error instanceof Problem) throw error
    throw Problem.of('malformed', [{ path: '', message: clip(messageOf(error), 300) }])
  }
}
