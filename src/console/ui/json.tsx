import type { ComponentChildren, VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { plural } from '../../client/amounts.ts'
import { Fold, useSome } from './page.tsx'
import { Plain, Verbatim } from './verbatim.tsx'

type Row = Record<string, unknown>

const MOST_COLUMNS = 12
/** A list or an object starts open down to this depth, if it has few enough neighbours. */
const OPEN = { depth: 2, neighbours: 12 }

export const isNested = (value: unknown): value is object =>
  typeof value === 'object' && value !== null

const isRow = (value: unknown): value is Row => isNested(value) && !Array.isArray(value)

/** It needs neither a fold nor numbers. */
const isShortList = (value: object): boolean =>
  Array.isArray(value) && value.length <= 5 && !value.some(isNested)

/** The columns of a list of records, if it is one. A null in it is an item that a list lost. */
function columnsOf(value: object): string[] | undefined {
  if (!Array.isArray(value) || !value.every((item) => item === null || isRow(item))) return
  const columns = new Set(value.flatMap((row) => Object.keys(row ?? {})))
  return columns.size > 0 && columns.size <= MOST_COLUMNS ? [...columns] : undefined
}

/** Only text is set in the colour of text, so `null` cannot be taken for "null". */
function Leaf({ value }: { value: unknown }): VNode {
  if (typeof value === 'string' && value.trim()) return <Verbatim text={value} />
  return <span class="literal">{JSON.stringify(value)}</span>
}

function Value({ value, depth, open }: { value: unknown; depth: number; open?: boolean }): VNode {
  const size = isNested(value) ? Object.keys(value).length : 0
  if (!isNested(value) || size === 0) return <Leaf value={value} />
  const inside = <Nested value={value} depth={depth + 1} />
  if (depth === 0 || isShortList(value)) return inside
  return (
    <Fold summary={plural(size, Array.isArray(value) ? 'item' : 'field')} open={open}>
      {inside}
    </Fold>
  )
}

interface NestedProps {
  value: object
  depth: number
}

function Nested({ value, depth }: NestedProps): VNode {
  const all = useMemo(() => Object.entries(value), [value])
  const columns = useMemo(() => columnsOf(value), [value])
  const [entries, more] = useSome(all, 50)
  const open = depth <= OPEN.depth && all.length <= OPEN.neighbours
  if (isShortList(value)) {
    return (
      <ul>
        {entries.map(([at, item]) => (
          <li key={at}>
            <Leaf value={item} />
          </li>
        ))}
      </ul>
    )
  }
  if (!columns) {
    return (
      <>
        <dl class="tree">
          {entries.map(([name, inner]) => (
            <div key={name} class={isNested(inner) ? 'branch' : undefined}>
              <dt>{name}</dt>
              <dd>
                <Value value={inner} {...{ depth, open }} />
              </dd>
            </div>
          ))}
        </dl>
        {more}
      </>
    )
  }
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls sideways, also by keyboard */}
      <div class="table" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {['#', ...columns].map((name, at) => (
                <th key={at}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {entries.map(([at, row]: [string, Row | null]) => (
              <tr key={at}>
                <th>{at}</th>
                {row ? (
                  columns.map((name) => (
                    <td key={name}>
                      {Object.hasOwn(row, name) && <Value value={row[name]} depth={depth} />}
                    </td>
                  ))
                ) : (
                  <td colSpan={columns.length}>
                    <Leaf value={row} />
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </>
  )
}

/** A list of records as a table, and any other value as a tree. */
export function Tree({ value }: { value: unknown }): VNode {
  return (
    <div class="data">
      <Value value={value} depth={0} />
    </div>
  )
}

/** Data as `children` draw it, or else as a table or tree, with its JSON a click away. */
export function Json({ value, children }: { value: unknown; children?: ComponentChildren }): VNode {
  const [isRaw, setRaw] = useState(false)
  const text = useMemo(() => isRaw && JSON.stringify(value, null, 2), [value, isRaw])
  return (
    <div class="json">
      {text ? <Plain text={text} /> : children || <Tree value={value} />}
      <button type="button" class="quiet" aria-pressed={isRaw} onClick={() => setRaw(!isRaw)}>
        As JSON
      </button>
    </div>
  )
}

/** Whether an output is only its data, written as JSON. */
export function isJsonOf(output: string, data: unknown): boolean {
  return isNested(data) && /^\s*[[{]/.test(output)
}
