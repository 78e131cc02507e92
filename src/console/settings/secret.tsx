import type { ComponentChildren, VNode } from 'preact'
import { Copy } from '../ui/text.tsx'

interface Props {
  title: string
  secret: string
  /** What to do with it. */
  children: ComponentChildren
  onDone(): void
}

/** Something that the engine shows once. It is never put in a draft, or anywhere else in the browser. */
export function Secret({ title, secret, children, onDone }: Props): VNode {
  return (
    <section class="card secret" data-tone="good" role="status">
      <h2>{title}</h2>
      <p>Copy it now: it will not be shown again. {children}</p>
      <div class="row">
        <code>{secret}</code>
        <Copy text={secret} />
        <button type="button" onClick={onDone}>
          Done
        </button>
      </div>
    </section>
  )
}
