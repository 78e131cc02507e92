import type { ComponentChildren, VNode } from 'preact'
import { Table } from '../ui/page.tsx'
import { Empty } from '../ui/states.tsx'

/** What a kind of setting is for, beside the button that adds one. */
export function About({ text, children }: { text: string; children?: ComponentChildren }): VNode {
  return (
    <div class="about">
      <p class="muted">{text}</p>
      {children}
    </div>
  )
}

export interface SettingRow {
  key: string
  name: ComponentChildren
  cells: ComponentChildren[]
  actions?: ComponentChildren
}

interface TableProps {
  noun: string
  /** The name's heading, then those of the cells. */
  head: string[]
  rows: SettingRow[]
}

/** An empty column is left out. On a phone each row is a block, and each cell carries its heading. */
export function SettingTable({ noun, head, rows }: TableProps): VNode {
  if (rows.length === 0) return <Empty icon="settings" title={`No ${noun}s yet`} />
  const [first = '', ...others] = head
  const columns = [...others.entries()].filter(([at]) => rows.some(({ cells }) => cells[at]))
  const hasActions = rows.some(({ actions }) => actions)
  const headings = [first, ...columns.map(([, heading]) => heading)]
  return (
    <Table class="settings" head={hasActions ? [...headings, 'Actions'] : headings}>
      {rows.map(({ key, name, cells, actions }) => (
        <tr key={key}>
          <th>{name}</th>
          {columns.map(([at, heading]) => (
            <td key={heading} data-label={heading}>
              {cells[at] || null}
            </td>
          ))}
          {hasActions && <td class="actions">{actions && <div class="row">{actions}</div>}</td>}
        </tr>
      ))}
    </Table>
  )
}
