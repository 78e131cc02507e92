import { stringify } from 'csv-stringify/browser/esm/sync'
import type { Trial, TrialResult, TrialRun } from '../contract/trial.ts'

/** The JSON form of an export, which has every text exactly. */
export interface TrialExport {
  trial: Trial
  results: TrialResult[]
}

/**
 * Where a spreadsheet could see a formula begin: at the start of a cell, and after a semicolon or
 * a line break, where one that is set up for semicolons cuts the file whatever the quotes say.
 */
const FORMULA = /(?<=^|[;\r\n])(?=(?:"|[^\S\r\n])*[=+@＝＋＠])|(?=[-－])(?<=^\s*|[;\r\n]"*)/g

const defused = (text: string): string => text.replace(FORMULA, "'")

function reasonsOf({ judgements }: TrialResult, { arm }: TrialRun): string {
  return judgements
    .filter(({ first, second }) => first === arm || second === arm)
    .map(({ judge, first, second, preferred, failed, reason }) => {
      const ruling = failed ? 'failed' : preferred === null ? 'a tie' : `prefers ${preferred}`
      return `${judge}, on ${first} then ${second}, ${ruling}: ${reason}`
    })
    .join('\n')
}

const COLUMNS: Record<string, (result: TrialResult, run: TrialRun) => unknown> = {
  task_id: ({ taskId }) => taskId,
  task: ({ task }) => task,
  expected: ({ expected }) => expected,
  arm: (_, { arm }) => arm,
  status: (_, { status }) => status,
  output: (_, { output }) => output,
  cut: ({ taskCut }, { outputCut }) => taskCut || outputCut,
  graded_by: ({ gradedBy }) => (gradedBy === 'judges' ? 'judges (model-labelled)' : gradedBy),
  passed: (_, { passed }) => passed,
  against_baseline: (_, { outcome }) => outcome,
  reason: (_, { reason, error }) => reason ?? error?.message,
  judges_reasons: reasonsOf,
  left_out: ({ leftOut }) => leftOut?.message,
  calls: (_, { calls }) => calls,
  tokens: (_, { tokens }) => tokens,
  cost_usd: (_, { costUsd }) => costUsd,
  ms: (_, { ms }) => ms,
  flight_id: (_, { flightId }) => flightId,
}

/** A row for each task and arm. Excel needs the byte-order mark to read it as UTF-8. */
export function trialCsv(results: TrialResult[]): string {
  const rows = results.flatMap((result) =>
    result.runs.map((run) => Object.values(COLUMNS).map((cell) => cell(result, run))),
  )
  return stringify([Object.keys(COLUMNS), ...rows], {
    bom: true,
    record_delimiter: 'windows',
    quoted_match: /[;\t\r\n]/,
    escape_formulas: true,
    cast: { string: defused, boolean: String, object: (value) => defused(JSON.stringify(value)) },
  })
}
