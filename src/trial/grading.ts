import type { Flight } from '../contract/flight.ts'
import { LIMITS } from '../contract/limits.ts'
import type { TrialResult } from '../contract/trial.ts'
import type { TrialTask } from '../contract/trial-request.ts'
import type { ScriptEnding } from '../engine/host.ts'
import { parseValid } from '../engine/outputs/json/parse.ts'
import { thrown } from '../engine/script.ts'
import { canonicalJson } from '../util/hash.ts'
import { clip, hasVisibleText } from '../util/text.ts'

// How code decides whether one output passes its task.

export interface Grade {
  passed: boolean
  reason: string | null
  /**
   * `nothing`: the grader threw, or gave an empty value, which may be this output's doing.
   * `unreadable`: it gave something like a match or a score, which may well have meant a pass.
   */
  fault?: 'nothing' | 'unreadable'
}

type Answer = Pick<Flight, 'output' | 'data'>

const PASS: Grade = { passed: true, reason: null }
const REASON_LENGTH = 2000

export function gradedBy({ expected }: TrialTask, grader: string | null): TrialResult['gradedBy'] {
  if (grader !== null) return 'grader'
  // A spreadsheet's empty cell comes as "".
  const isGiven = typeof expected === 'string' ? hasVisibleText(expected) : expected != null
  return isGiven ? 'expected' : 'judges'
}

const linesOf = (text: string): string[] => text.split(/\r\n?|\n/).filter(hasVisibleText)

/** A space between two digits stays, or "1 2" would pass for 12. */
function plain(line: string): string {
  return line
    .normalize('NFC')
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/(?<!\d) | (?!\d)/g, '')
    .replace(/[.。]$/, '')
}

export function gradeByRule(expected: unknown, { output, data }: Answer): Grade {
  const text = typeof expected === 'string' ? expected : JSON.stringify(expected)
  // In a CSV file, a value can only be written as its JSON.
  const parsed = parseValid(text)
  const values = [expected, ...(parsed && 'value' in parsed ? [parsed.value] : [])]
  if (data != null && values.map(canonicalJson).includes(canonicalJson(data))) return PASS
  const wanted = linesOf(text)
  const given = linesOf(output ?? '').slice(-wanted.length)
  if (given.map(plain).join('\n') === wanted.map(plain).join('\n')) return PASS
  const shown = (lines: string[]): string => JSON.stringify(clip(lines.join('\n'), 200))
  return { passed: false, reason: `It ends with ${shown(given)}, and not ${shown(wanted)}.` }
}

async function run(
  code: string,
  globals: Record<string, unknown>,
  signal: AbortSignal,
): Promise<ScriptEnding> {
  const { evaluate } = await import('../tools/js/evaluate.ts')
  return evaluate({ code, globals, isExact: true, mostCharacters: LIMITS.outputBytes }, signal)
}

export async function gradeByScript(
  js: string,
  { task, sources, expected }: TrialTask,
  { output, data }: Answer,
  signal: AbortSignal,
): Promise<Grade> {
  const globals = {
    task,
    sources: sources ?? [],
    expected: expected ?? null,
    output: output ?? '',
    data: data ?? null,
  }
  const { type, text } = await run(js, globals, signal)
  if (type === 'boolean')
    return text === 'true' ? PASS : { passed: false, reason: 'The grader gave false.' }
  if (type === 'string' && hasVisibleText(text))
    return { passed: false, reason: clip(text, REASON_LENGTH) }
  if (type === 'error')
    return { passed: false, reason: `The grader failed. ${thrown(text)}`, fault: 'nothing' }
  const isEmpty = type === 'string' || ['', 'null', '0'].includes(text)
  return {
    passed: false,
    reason: `The grader gave ${isEmpty ? 'no grade' : clip(text, 100)}. It must give true, false, or a string with the reason to fail.`,
    fault: isEmpty ? 'nothing' : 'unreadable',
  }
}

/** Why a script does not parse, if it does not. None of it is run. */
export async function syntaxFault(js: string): Promise<string | undefined> {
  const { text } = await run(`throw 0;${js}`, {}, new AbortController().signal)
  return text === '0' ? undefined : thrown(text)
}
