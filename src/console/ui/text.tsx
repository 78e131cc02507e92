import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { count } from '../../client/amounts.ts'
import { saveFile } from './download.ts'
import { Icon } from './icon.tsx'
import { markdown } from './markdown.tsx'
import { partsOf, Verbatim } from './verbatim.tsx'

/** What a model wrote, as Markdown. A huge text opens with its start only. */
export function Prose({ text }: { text: string }): VNode {
  const [whole, setWhole] = useState(false)
  const [first = '', ...rest] = useMemo(() => partsOf(text), [text])
  const content = useMemo(() => markdown(first), [first])
  if (whole || !content) return <Verbatim {...{ text, whole }} />
  return (
    <div class="prose">
      {content}
      {rest.length > 0 && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters as plain text
        </button>
      )}
    </div>
  )
}

interface DownloadProps {
  text: string | Uint8Array
  name: string
  label?: string
}

export function Download({ text, name, label = 'Download' }: DownloadProps): VNode {
  return (
    <button type="button" class="quiet" onClick={() => saveFile(name, text)}>
      <Icon name="download" />
      {label}
    </button>
  )
}

export function Copy({ text }: { text: string }): VNode {
  const [label, setLabel] = useState('Copy')
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text)
      setLabel('Copied')
    } catch {
      setLabel('The browser refused')
    }
  }
  return (
    <button type="button" class="quiet" onClick={copy} onBlur={() => setLabel('Copy')}>
      <Icon name="copy" />
      {label}
    </button>
  )
}
