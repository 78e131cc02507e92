import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import { count } from '../../client/amounts.ts'
import { fromNow } from '../format.ts'
import { withParams } from '../router.ts'

interface HeadProps {
  title: string
  lead?: ComponentChildren
  /** The page's actions. */
  children?: ComponentChildren
}

/** Names the tab for as long as the caller is on the page. */
export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title} · Flight engine`
    return () => {
      document.title = 'Flight engine'
    }
  }, [title])
}

export function PageHead({ title, lead, children }: HeadProps): VNode {
  useTitle(title)
  return (
    <header class="page-head">
      <div>
        <h1>{title}</h1>
        {lead && <div class="row muted">{lead}</div>}
      </div>
      <div class="row">{children}</div>
    </header>
  )
}

interface TabsProps {
  label: string
  names: string[]
  current: string
  to(name: string): string
}

/** Tabs are links, so that each has an address. */
export function Tabs({ label, names, current, to }: TabsProps): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {names.map((name) => (
        <a key={name} href={to(name)} aria-current={name === current && 'page'}>
          {name}
        </a>
      ))}
    </nav>
  )
}

/** Labelled values. One with nothing to show is left out. */
export function Facts(props: { of: Record<string, ComponentChildren>; class?: string }): VNode {
  return (
    <dl class={props.class ?? 'facts'}>
      {Object.entries(props.of).map(
        ([label, value]) =>
          (value || value === 0) && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  )
}

interface TableProps {
  class: 'numeric' | 'settings'
  head: string[]
  children: ComponentChildren
}

export function Table({ head, children, class: look }: TableProps): VNode {
  return (
    <div class={`table ${look}`} tabIndex={look === 'numeric' ? 0 : undefined}>
      <table>
        <thead>
          <tr>
            {head.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  )
}

export function When({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toString()}>
      {fromNow(at)}
    </time>
  )
}

/** The first few of a list that may be huge, and a button for the next few. */
export function useSome<T>(all: T[], step: number): [T[], VNode | false] {
  const [shown, setShown] = useState(step)
  const more = all.length > shown && (
    <button type="button" class="more" onClick={() => setShown(shown * 2)}>
      Show more ({count(all.length - shown)} left)
    </button>
  )
  return [all.slice(0, shown), more]
}

interface FoldProps {
  summary: ComponentChildren
  open?: boolean
  children: ComponentChildren
}

/** Draws its content only once it is open. */
export function Fold(props: FoldProps): VNode {
  const [open, setOpen] = useState(props.open ?? false)
  return (
    <details class="fold" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && props.children}
    </details>
  )
}

export function Pager({ cursor, next }: { cursor?: string; next: string | null }): VNode {
  return (
    <nav class="row pager" aria-label="Pages">
      {cursor && (
        <a class="button" href={withParams({ cursor: undefined })}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={withParams({ cursor: next })} onClick={() => scrollTo(0, 0)}>
          Next page
        </a>
      )}
    </nav>
  )
}
