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

/** On a phone each row becomes a block, in which each cell carries its heading. */
export function SettingTable({ noun, head, rows }: TableProps): VNode {
  if (rows.length === 0) return <Empty icon="settings" title={`No ${noun}s yet`} />
  const hasActions = rows.some(({ actions }) => actions)
  return (
    <Table class="settings" head={hasActions ? [...head, 'Actions'] : head}>
      {rows.map(({ key, name, cells, actions }) => (
        <tr key={key}>
          <th>{name}</th>
          {cells.map((cell, at) => (
            <td key={at} data-label={head[at + 1]}>
              {cell || null}
            </td>
          ))}
          {hasActions && <td class="actions">{actions && <div class="row">{actions}</div>}</td>}
        </tr>
      ))}
    </Table>
  )
}
