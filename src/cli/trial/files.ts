import { readFileSync, statSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import * as z from 'zod'
import { parseTasks, type ReadSource, type TaskFile } from '../../client/trial-tasks.ts'
import { readYaml } from '../../client/yaml-file.ts'
import { fileText } from '../../contract/file-text.ts'
import { formatBytes, LIMITS } from '../../contract/limits.ts'
import { check, type Path, refusal } from '../../contract/parse.ts'
import { pasteFaults } from '../../contract/paste-faults.ts'
import { type Fault, Problem } from '../../contract/problem.ts'
import { ArmRequest, TrialRequest } from '../../contract/trial-request.ts'
import { holdsPrivateKey, usuallyHoldsSecrets } from '../../files/kinds.ts'
import { quote } from '../../util/suggest.ts'
import { CliError } from '../errors.ts'
import { readText, STDIN } from '../input.ts'
import { realPath } from '../sources/disk.ts'

/** Task files are passed around, so one must not be able to send a model the reader's keys. */
function sourcesBeside(file: string): ReadSource {
  const folder = file === STDIN ? '.' : dirname(file)
  let bytes = 0
  return (id) => {
    const path = resolve(folder, id)
    const stats = statSync(path, { throwIfNoEntry: false })
    if (!stats?.isFile()) throw new Error(`The source ${quote(id)} is no file in ${folder}.`)
    if (!realPath(path).startsWith(`${realPath(folder)}/`))
      throw new Error(`The source ${quote(id)} is outside the task file's folder.`)
    bytes += stats.size
    if (bytes > LIMITS.requestBytes)
      throw new Error(`A trial's sources are limited to ${formatBytes(LIMITS.requestBytes)}.`)
    const text = fileText(id, readFileSync(path))
    if (usuallyHoldsSecrets(realPath(path)) || holdsPrivateKey(text))
      throw new Error(`The source ${quote(id)} may hold secrets.`)
    return { id, text }
  }
}

function faultsIn(file: string, faults: Fault[]): CliError {
  return new CliError('invalid', `${file === STDIN ? 'Standard input' : file} has faults:`, faults)
}

export async function readTasks(file: string): Promise<TaskFile> {
  if (/\.(xlsx?|ods|numbers)$/i.test(file))
    throw new CliError('not_text', `${file} is a workbook. Save the sheet as CSV, in UTF-8.`)
  const text = await readText(file, 'a task file', LIMITS.requestBytes)
  try {
    return parseTasks(file, text, sourcesBeside(file))
  } catch (error) {
    throw error instanceof Problem ? faultsIn(file, error.errors) : error
  }
}

const { tasks, recent, arms, ...settings } = TrialRequest.shape

/** A trial's request without its tasks. The arms are counted once flags have added to them. */
const ArmsFile = z.strictObject({ ...settings, arms: z.array(ArmRequest) })
export type ArmsFile = z.output<typeof ArmsFile>

/** The file may be just the list of arms. */
export async function readArms(file: string): Promise<ArmsFile> {
  const text = await readText(file, 'a file of arms', LIMITS.topologyBytes)
  const { documents, faults, lineOf } = readYaml(text)
  const [only, another] = documents
  if (faults.length > 0) throw faultsIn(file, [...pasteFaults(text), ...faults])
  if (!only || another) throw faultsIn(file, [{ path: '', message: 'Give one list of arms.' }])
  const isList = Array.isArray(only.value)
  const { value, issues } = check(ArmsFile, isList ? { arms: only.value } : only.value)
  if (value) return value
  const lineAt = (path: Path): number | undefined =>
    lineOf(only.document.getIn(isList ? path.slice(1) : path, true))
  throw faultsIn(file, [...pasteFaults(text), ...refusal('invalid', issues, lineAt).errors])
}
