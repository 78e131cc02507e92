import { fileText } from '../../contract/file-text.ts'
import { formatBytes, LIMITS } from '../../contract/limits.ts'
import type { Source } from '../../contract/requests.ts'
import { Finder, type Tree } from '../../files/finder.ts'
import type { IgnoreFiles } from '../../files/ignore-rules.ts'
import type { LeftOut } from '../../files/kinds.ts'
import { type Candidate, checkListed, type Selection, select } from '../../files/selection.ts'
import { byteLength, messageOf } from '../../util/text.ts'

/** A file or a folder that the browser was given. A dropped folder is listed only when asked. */
export type Item =
  { name: string; file(): Promise<File> } | { name: string; children(): Promise<Item[]> }

/** The folder that a path came with, or the path itself for a file that came alone. */
export const originOf = (path: string): string => path.replace(/\/.*/s, '/')

/** From a file input, which gives a folder as a flat list of all that is in it. */
export function chosenItems(files: File[]): Item[] {
  const folders = new Map<string, Item[]>([['', []]])
  const itemsIn = (names: string[]): Item[] => {
    const known = folders.get(names.join('/'))
    if (known) return known
    const items: Item[] = []
    folders.set(names.join('/'), items)
    itemsIn(names.slice(0, -1)).push({ name: names.at(-1) ?? '', children: async () => items })
    return items
  }
  for (const file of files) {
    const folder = file.webkitRelativePath.split('/').slice(0, -1)
    itemsIn(folder).push({ name: file.name, file: async () => file })
  }
  return itemsIn([])
}

export function droppedItem(entry: FileSystemEntry): Item {
  const { name } = entry
  if (entry.isFile)
    return {
      name,
      file: () => new Promise((...ends) => (entry as FileSystemFileEntry).file(...ends)),
    }
  const children = async (): Promise<Item[]> => {
    const reader = (entry as FileSystemDirectoryEntry).createReader()
    const items: Item[] = []
    // Chromium gives a hundred at a time.
    for (;;) {
      const some = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends))
      if (some.length === 0) return items
      items.push(...some.map(droppedItem))
    }
  }
  return { name, children }
}

const bytesOf = async (blob: Blob): Promise<Uint8Array> => new Uint8Array(await blob.arrayBuffer())

function treeOf(root: Item): Tree & { file(path: string): Promise<File | undefined> } {
  const listings = new Map([['', Promise.resolve(new Map([[root.name, root]]))]])
  async function itemAt(path: string): Promise<Item | undefined> {
    const at = path.lastIndexOf('/')
    return (await listing(path.slice(0, Math.max(0, at)))).get(path.slice(at + 1))
  }
  async function readListing(folder: string): Promise<Map<string, Item>> {
    const item = await itemAt(folder)
    const items = item && 'children' in item ? await item.children() : []
    return new Map(items.map((one) => [one.name, one]))
  }
  function listing(folder: string): Promise<Map<string, Item>> {
    const found = listings.get(folder) ?? readListing(folder)
    listings.set(folder, found)
    return found
  }
  async function file(path: string): Promise<File | undefined> {
    const item = await itemAt(path)
    return item && 'file' in item ? item.file() : undefined
  }
  return {
    file,
    isTop: (folder) => folder === root.name,
    list: async (folder) =>
      Array.from((await listing(folder)).values(), (item) => ({
        name: item.name,
        kind: 'file' in item ? 'file' : 'folder',
      })),
    async ignoreFiles(folder): Promise<IgnoreFiles> {
      const files = [await file(`${folder}/.git/info/exclude`), await file(`${folder}/.gitignore`)]
      const contents = await Promise.all(files.flatMap((one) => (one ? bytesOf(one) : [])))
      // As git sets it on those systems.
      return { contents, ignoreCase: /Mac|Win/.test(navigator.platform) }
    },
  }
}

async function namedSource(file: File): Promise<Source> {
  const limit = LIMITS.sourceBytes
  // The limit counts UTF-8, and a UTF-16 file can be twice that, after its byte-order mark.
  const text = file.size > 2 * limit + 2 ? undefined : fileText(file.name, await bytesOf(file))
  if (text !== undefined && byteLength(text) <= limit) return { id: file.name, text }
  throw new Error(`${file.name} is too large: a source is limited to ${formatBytes(limit)}.`)
}

/** `index.ts` becomes `index (2).ts`. A browser does not say which folder a chosen file is from. */
function freeName(name: string, isTaken: (name: string) => boolean): string {
  let free = name
  for (let nth = 2; isTaken(free); nth++) free = name.replace(/(?<=.)(\.[^.]*)?$/s, ` (${nth})$1`)
  return free
}

export interface Added extends Selection {
  /** Why each file that was chosen by itself, and cannot be a source, is not one. */
  refused: string[]
}

/**
 * `sources` with the items added. A folder that is given again replaces what it gave before. A file
 * that only shares its name with another is kept beside it.
 */
export async function withItems(
  sources: Source[],
  items: Item[],
  onRead: (path: string) => void,
): Promise<Added> {
  const texts = new Map(sources.map(({ id, text }) => [id, text]))
  const folders = new Set<string>()
  const refused: string[] = []
  const candidates: Candidate[] = []
  const passedOver: LeftOut[] = []
  for (const item of items) {
    if ('file' in item) {
      try {
        const { id, text } = await namedSource(await item.file())
        const isAnother = (name: string): boolean => (texts.get(name) ?? text) !== text
        texts.set(freeName(id, isAnother), text)
      } catch (error) {
        refused.push(messageOf(error))
      }
      continue
    }
    const name = freeName(item.name, (one) => folders.has(`${one}/`))
    folders.add(`${name}/`)
    const tree = treeOf({ ...item, name })
    for await (const { path, kind, reason } of new Finder(tree).walk(name)) {
      if (reason) {
        passedOver.push({ file: kind === 'folder' ? `${path}/` : path, reason })
        continue
      }
      let opened: Promise<File> | undefined
      const file = (): Promise<File> => (opened ??= tree.file(path) as Promise<File>)
      candidates.push({
        id: path,
        size: async () => (await file()).size,
        async read(length): Promise<Uint8Array> {
          const whole = await file()
          onRead(path)
          // A slice costs one more trip to the browser's own process.
          return bytesOf(length < whole.size ? whole.slice(0, length) : whole)
        },
      })
      checkListed(candidates)
    }
  }
  const kept = Array.from(texts, ([id, text]) => ({ id, text })).filter(
    ({ id }) => !folders.has(originOf(id)),
  )
  const selection = await select(candidates, kept)
  return { ...selection, refused, leftOut: [...passedOver, ...selection.leftOut] }
}
