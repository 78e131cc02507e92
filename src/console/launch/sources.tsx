import type { VNode } from 'preact'
import { useEffect, useMemo, useRef, useState } from 'preact/hooks'
import { count, fileSize, plural } from '../../client/amounts.ts'
import type { Source } from '../../contract/requests.ts'
import type { LeftOut } from '../../files/kinds.ts'
import { byReason } from '../../files/selection.ts'
import { byteLength } from '../../util/text.ts'
import { useAction } from '../hooks.ts'
import { Field } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Failure, Notice } from '../ui/states.tsx'
import { chosenItems, droppedItem, type Item, originOf, withItems } from './sources-tree.ts'

const STEP = 20

interface Props {
  sources: Source[]
  onChange(all: Source[]): void
}

function Chip(props: { name: string; detail: string; onRemove(): void }): VNode {
  return (
    <span class="tag file">
      <span>
        {props.name} · {props.detail}
      </span>
      <button type="button" class="quiet" title={`Remove ${props.name}`} onClick={props.onRemove}>
        <Icon name="close" />
      </button>
    </span>
  )
}

/** A chip for each file or folder that was given. */
function Origins({ sources, onChange }: Props): VNode {
  const origins = useMemo(() => {
    const totals = new Map<string, { files: number; bytes: number }>()
    for (const { id, text } of sources) {
      const { files = 0, bytes = 0 } = totals.get(originOf(id)) ?? {}
      totals.set(originOf(id), { files: files + 1, bytes: bytes + byteLength(text) })
    }
    return [...totals]
  }, [sources])
  const [shown, more] = useSome(origins, STEP)
  return (
    <div class="row">
      {shown.map(([name, { files, bytes }]) => (
        <Chip
          key={name}
          name={name}
          detail={`${name.endsWith('/') ? `${plural(files, 'file')} · ` : ''}${fileSize(bytes)}`}
          onRemove={() => onChange(sources.filter(({ id }) => originOf(id) !== name))}
        />
      ))}
      {more}
    </div>
  )
}

function Files({ sources, onChange }: Props): VNode {
  const [filter, setFilter] = useState('')
  const matching = sources.filter(({ id }) => id.toLowerCase().includes(filter.toLowerCase()))
  const [shown, more] = useSome(matching, STEP)
  return (
    <div class="source-list">
      <input
        type="search"
        aria-label="Find a source"
        placeholder="Find by path"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
        // Enter would submit the launch form.
        onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
      />
      <div class="row">
        {shown.map((source) => (
          <Chip
            key={source.id}
            name={source.id}
            detail={fileSize(byteLength(source.text))}
            onRemove={() => onChange(sources.filter((other) => other !== source))}
          />
        ))}
        {more}
      </div>
    </div>
  )
}

function Omissions({ reason, files }: { reason: string; files: string[] }): VNode {
  const [shown, more] = useSome(files, STEP / 4)
  return (
    <div>
      <strong>{reason}</strong>: {shown.join(', ')} {more}
    </div>
  )
}

function Refused({ messages }: { messages: string[] }): VNode {
  const [shown, more] = useSome(messages, STEP / 4)
  return (
    <Notice tone="bad">
      {shown.map((message, at) => (
        <p key={at}>{message}</p>
      ))}
      {more}
    </Notice>
  )
}

export function Sources(props: Props): VNode {
  const { sources } = props
  const { run, busy, error } = useAction()
  const [leftOut, setLeftOut] = useState<LeftOut[]>([])
  const [refused, setRefused] = useState<string[]>([])
  const [progress, setProgress] = useState(0)
  const [isOver, setOver] = useState(false)
  // Reading takes a while, and an older `onChange` would undo what was typed meanwhile.
  const latest = useRef(props)
  latest.current = props
  // A launch in that while would be paid for without the files.
  const folderInput = useRef<HTMLInputElement>(null)
  useEffect(() => {
    folderInput.current?.setCustomValidity(busy ? 'The files are still being read.' : '')
  }, [busy])

  const add = (items: Item[]): Promise<void> =>
    run(async () => {
      const read = new Set<string>()
      setProgress(0)
      setRefused([])
      const selection = await withItems(sources, items, (path) => {
        if (read.add(path).size % 250 === 0) setProgress(read.size)
      })
      const folders = items.flatMap((item) => ('children' in item ? `${item.name}/` : []))
      const others = leftOut.filter(({ file }) => !folders.includes(originOf(file)))
      setLeftOut([...others, ...selection.leftOut])
      latest.current.onChange(selection.sources)
      const empty = folders.filter(
        (name) => !selection.sources.some(({ id }) => id.startsWith(name)),
      )
      setRefused([...selection.refused, ...empty.map((name) => `${name} gives no source.`)])
    })
  const choose = ({ currentTarget: input }: { currentTarget: HTMLInputElement }): void => {
    const files = Array.from(input.files ?? [])
    input.value = ''
    add(chosenItems(files))
  }
  const drag = (event: DragEvent): void => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    setOver(event.type === 'dragover')
    if (event.type !== 'drop') return
    const entries = Array.from(event.dataTransfer.items, (item) => item.webkitGetAsEntry())
    add(entries.flatMap((entry) => (entry ? droppedItem(entry) : [])))
  }
  const change = (rest: Source[]): void => {
    if (busy) return
    const origins = new Set(rest.map(({ id }) => originOf(id)))
    setLeftOut(leftOut.filter(({ file }) => origins.has(originOf(file))))
    setRefused([])
    props.onChange(rest)
  }
  const omissions = useMemo(() => byReason(leftOut), [leftOut])

  return (
    <section
      class="sources"
      aria-label="Files and folders"
      data-over={isOver || undefined}
      onDragOver={drag}
      onDragLeave={drag}
      onDrop={drag}
    >
      <div class="source-inputs">
        <Field label="Sources" path="sources" hint="Text files for the agents to read and quote.">
          <input type="file" multiple onChange={choose} />
        </Field>
        <Field label="Folder" hint="Or drop one here. It follows .gitignore.">
          <input type="file" ref={folderInput} {...{ webkitdirectory: true }} onChange={choose} />
        </Field>
      </div>
      {busy && <p role="status">Reading the files… {progress > 0 && count(progress)}</p>}
      <Failure error={error} />
      {refused.length > 0 && <Refused messages={refused} />}
      {sources.length > 0 && <Origins sources={sources} onChange={change} />}
      {sources.some(({ id }) => id.includes('/')) && (
        <Fold summary={`${plural(sources.length, 'file')} to send`}>
          <Files sources={sources} onChange={change} />
        </Fold>
      )}
      {leftOut.length > 0 && (
        <Fold open summary={`${count(leftOut.length)} left out`}>
          <div class="source-list">
            {omissions.map(([reason, files]) => (
              <Omissions key={reason} {...{ reason, files }} />
            ))}
            <small class="muted">To send such a file, choose it by itself.</small>
          </div>
        </Fold>
      )}
    </section>
  )
}
