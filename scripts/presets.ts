import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { getTableColumns } from 'drizzle-orm'
import { EXTENSION, type Topology } from '../src/contract/topology.ts'
import { topologies } from '../src/store/schema.ts'
import { PRESETS, rowOf, type TopologyRow, topologyOf } from '../src/store/topology-row.ts'
import { readDocument } from '../src/topology/document.ts'
import { validate } from '../src/topology/validate.ts'
import { canonicalJson } from '../src/util/hash.ts'

interface Seeded {
  version: number
  createdAt: number
  hash: string
}

/** Each seed opens with this line, which is how the next one knows what has been seeded. */
const MARK = /^-- preset (\S+) version (\d+) created (\d+) sha256 (\w+)$/gm

function filesIn(folder: string, ending: string): string[] {
  const names = readdirSync(folder).filter((name) => name.endsWith(ending))
  return names.sort().map((name) => readFileSync(`${folder}/${name}`, 'utf8'))
}

export function readPresets(): Topology[] {
  return filesIn('presets', '.yaml').map((text) => {
    const preset = validate(readDocument(text), { templates: [], mcpServers: [] })
    // A preset's `x-` keys only hold its YAML anchors, which are spelled out by now.
    const fields = Object.entries(preset).filter(([name]) => !EXTENSION.test(name))
    return Object.fromEntries(fields) as Topology
  })
}

function alreadySeeded(): Map<string | undefined, Seeded> {
  const marks = filesIn('migrations', '.sql').flatMap((text) => [...text.matchAll(MARK)])
  return new Map(
    marks.map(([, id, version, createdAt, hash = '']) => [
      id,
      { version: Number(version), createdAt: Number(createdAt), hash },
    ]),
  )
}

function literal(value: unknown): string {
  if (value === null || typeof value === 'number') return `${value}`
  return `'${(typeof value === 'string' ? value : JSON.stringify(value)).replaceAll("'", "''")}'`
}

function statementsFor(row: TopologyRow, hash: string): string[] {
  const columns = Object.entries(getTableColumns(topologies))
  const names = columns.map(([, { name }]) => name)
  const values = columns.map(([field]) => literal(row[field as keyof TopologyRow]))
  return [
    `-- preset ${row.id} version ${row.version} created ${row.createdAt} sha256 ${hash}
INSERT INTO flight_topologies (${names.join(', ')})
VALUES (${values.join(', ')})
ON CONFLICT (id) DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`).join(', ')};`,
    `INSERT INTO topology_versions (topology_id, version, document_json)
VALUES (${[row.id, row.version, topologyOf(row)].map(literal).join(', ')});`,
  ]
}

/** The migration that would bring D1 up to `presets/`, or an empty text if none is needed. */
export function pendingSeed(now: number): string {
  const seeded = alreadySeeded()
  const statements = readPresets().flatMap((preset) => {
    const hash = createHash('sha256').update(canonicalJson(preset)).digest('hex')
    const before = seeded.get(preset.id)
    if (before?.hash === hash) return []
    const stamps = {
      version: (before?.version ?? 0) + 1,
      createdAt: before?.createdAt ?? now,
      updatedAt: now,
    }
    return statementsFor(rowOf(PRESETS, preset, stamps), hash)
  })
  // A tenant's presets are part of what its revision stands for.
  if (statements.length > 0) statements.push('UPDATE revisions SET revision = revision + 1;')
  return statements.map((statement) => `${statement}\n`).join('--> statement-breakpoint\n')
}
