import { count, duration, plural, usd } from '../../client/amounts.ts'
import { gapOf, pointRange, points, trialSentence } from '../../client/trial-summary.ts'
import type { Route } from '../../contract/settings.ts'
import type { Adoption, Trial, TrialDryRun, TrialResult } from '../../contract/trial.ts'
import { clip } from '../../util/text.ts'
import { table } from '../terminal/print.ts'
import { line } from '../terminal/text.ts'

/** How far it is, and what it has spent. */
export function standing({ tasks, costUsd, budgetUsd }: Trial): string {
  const leftOut = tasks.leftOut > 0 ? ` (${count(tasks.leftOut)} left out)` : ''
  const budget = budgetUsd === null ? '' : ` of ${usd(budgetUsd)}`
  const spent = costUsd === null ? 'cost unknown' : `${usd(costUsd)}${budget}`
  return `${count(tasks.counted)} of ${plural(tasks.total, 'task')}${leftOut}, ${spent}`
}

function armTable({ arms, tasks }: Trial): string {
  const rows = arms.map((arm) => [
    arm.name,
    arm.graded > 0 ? `${arm.passed}/${arm.graded}` : '',
    `${points(arm.quality ?? 0)}%`,
    arm.qualityInterval && pointRange(arm.qualityInterval),
    arm.failures,
    count(arm.calls),
    count(Math.round(arm.tokens / tasks.counted)),
    usd(arm.costUsd === null ? null : arm.costUsd / tasks.counted),
    duration(arm.meanMs ?? 0),
  ])
  const headings = 'ARM,PASSED,QUALITY,95%,FAILED,CALLS,TOKENS/TASK,COST/TASK,TIME/TASK'
  return table([headings.split(','), ...rows])
}

function comparisonTable({ comparisons }: Trial): string {
  const rows = comparisons.map((each) => [
    each.arm,
    each.against,
    each.wins,
    each.ties,
    each.losses,
    points(gapOf(each)),
    pointRange(each.interval),
    each.finding,
  ])
  return table([['ARM', 'AGAINST', 'WINS', 'TIES', 'LOSSES', 'POINTS', '95%', 'FINDING'], ...rows])
}

/** A running trial's lead is not shown: it would invite a choice on half the evidence. */
export function describeTrial(trial: Trial): string {
  const { id, name, status, stopped, waiting, tasks, judges, judgingUsd } = trial
  const judged = `${plural(tasks.judged, 'task')} model-labelled by ${judges.join(', ')}, at a cost of ${usd(judgingUsd)}.`
  const head = [
    `Trial ${id}${name ? ` (${name})` : ''}: ${status}, ${standing(trial)}`,
    stopped?.message,
    waiting,
    tasks.judged > 0 && judged,
  ]
  const tables =
    status !== 'running' && tasks.counted > 0 ? [armTable(trial), comparisonTable(trial)] : []
  const heading = head.flatMap((text) => (text ? line(text) : [])).join('\n')
  return [heading, ...tables, line(trialSentence(trial))].join('\n\n')
}

/** Every arm's output for one task, indented so that none can pose as a line of ours. */
export function describeResult({
  taskId,
  task,
  expected,
  leftOut,
  runs,
  judgements,
}: TrialResult): string {
  const part = (head: string, text: string | null | undefined): string =>
    [line(head), ...(text ? [text.replace(/^/gm, '  ')] : [])].join('\n')
  return [
    part(
      `Task ${taskId}${expected === null ? '' : `, expecting ${JSON.stringify(expected)}`}`,
      task,
    ),
    ...(leftOut ? [line(`Left out: ${leftOut.message}`)] : []),
    ...runs.map(({ arm, flightId, status, passed, reason, error, output }) => {
      const grade = passed === null ? status : passed ? 'passed' : 'did not pass'
      const why = clip(reason ?? error?.message ?? '', 300)
      return part(`${arm}, ${flightId ?? 'not launched'}: ${grade}. ${why}`, output)
    }),
    ...judgements.map(({ judge, first, second, preferred, failed, reason }) => {
      const ruling = failed ? 'failed' : (preferred ?? 'a tie')
      return part(`${judge} on ${first}, then ${second}: ${ruling} (model-labelled)`, reason)
    }),
  ].join('\n\n')
}

export function describeDryRun(plan: TrialDryRun): string {
  const judging = { name: '(judges)', topologyId: '', ...plan.judging }
  const rows = [...plan.arms, ...(judging.calls > 0 ? [judging] : [])].map((each) => [
    each.name,
    each.topologyId,
    count(each.flights),
    count(each.calls),
    usd(each.costEstimateUsd),
  ])
  const outlook =
    plan.costEstimateUsd === null ? 'cost unknown' : `up to ${usd(plan.costEstimateUsd)}`
  const ceiling =
    plan.budgetUsd === null ? 'Only --budget sets a ceiling.' : `Ceiling: ${usd(plan.budgetUsd)}.`
  return [
    table([['ARM', 'TOPOLOGY', 'FLIGHTS', 'MOST CALLS', 'MOST COST'], ...rows]),
    `\n${plural(plan.tasks, 'task')}: at most ${plural(plan.calls, 'call')} with no retries or tools, ${outlook}.`,
    `${ceiling} Nothing was launched.`,
    ...plan.warnings.map((warning) => line(`warning: ${warning}`)),
  ].join('\n')
}

function routed({ topologyId, ...tags }: Route): string {
  const named = Object.entries(tags).flatMap(([tag, value]) => (value ? `${tag} ${value}` : []))
  return named.length > 0 ? `Flights with ${named.join(' and ')}` : 'Flights with no other route'
}

export function describeAdoption({ arm, route, replaced, savedTopology }: Adoption): string {
  const saved = savedTopology ? `, a new topology with the settings of ${arm}` : ''
  const before = replaced ? ` They went to ${replaced.topologyId}.` : ''
  return line(`${routed(route)} now go to ${route.topologyId}${saved}.${before}`)
}
