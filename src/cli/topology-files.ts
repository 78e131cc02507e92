import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { LIMITS } from '../contract/limits.ts'
import { readDocument } from '../topology/document.ts'
import { CliError } from './errors.ts'
import { isFolder, readText } from './input.ts'
import { note } from './terminal/print.ts'
import { line } from './terminal/text.ts'

export interface LocalFile {
  name: string
  text: string
}

async function read(name: string): Promise<LocalFile> {
  return { name, text: await readText(name, 'a topology', LIMITS.topologyBytes) }
}

/** A schema or a table of routes may lie beside the topologies. A file that cannot be read is not taken for one. */
function isSomethingElse(text: string): boolean {
  try {
    const keys = Object.keys(readDocument(text).value as object)
    return keys.length > 0 && !keys.some((key) => /^(id|kind|nodes|0)$/.test(key))
  } catch {
    return false
  }
}

/** Its JSON and YAML files, at any depth. Hidden ones, and links to folders, are passed over. */
export async function filesIn(folder: string): Promise<LocalFile[]> {
  const files: LocalFile[] = []
  const entries = await readdir(folder, { withFileTypes: true })
  for (const entry of entries.sort((one, other) => (one.name < other.name ? -1 : 1))) {
    const path = join(folder, entry.name)
    if (/^\.|^node_modules$/.test(entry.name)) continue
    if (entry.isDirectory()) files.push(...(await filesIn(path)))
    else if (/\.(ya?ml|json)$/i.test(entry.name)) {
      const file = await read(path)
      if (isSomethingElse(file.text)) note(line(`Left out ${path}: it has no id, kind or nodes.`))
      else files.push(file)
    }
  }
  return files
}

/** The files that these files and folders stand for, each once. */
export async function gatherFiles(paths: string[]): Promise<LocalFile[]> {
  const files: LocalFile[] = []
  for (const path of paths) {
    const found = isFolder(path) ? await filesIn(path) : [await read(join(path))]
    if (found.length === 0)
      throw new CliError('usage', `${path} holds no topology in a .yaml, .yml or .json file.`)
    files.push(...found)
  }
  return [...new Map(files.map((file) => [file.name, file])).values()]
}
