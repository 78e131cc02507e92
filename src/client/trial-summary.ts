import {
  type Comparison,
  EQUAL_WITHIN,
  type Interval,
  type Trial,
  type TrialArm,
} from '../contract/trial.ts'
import { count, duration, plural, usd } from './amounts.ts'

// A trial's result in words, as the CLI and the console both write it.

/** A share as percentage points. One that is not zero never reads as 0. */
export function points(share: number): string {
  const size = Math.abs(share * 100)
  return `${share < 0 ? '-' : ''}${size < 1 ? Number(size.toPrecision(1)) : Math.round(size)}`
}

export function pointRange([low, high]: Interval): string {
  return `${points(low)} to ${points(high)}`
}

/** (wins − losses) ÷ tasks. */
export function gapOf({ wins, ties, losses }: Comparison): number {
  return (wins - losses) / Math.max(1, wins + ties + losses)
}

const WITHIN = `to within ${points(EQUAL_WITHIN)} points`

const OPPOSITE = { better: 'worse', worse: 'better' } as const

/** The same comparison, from the other arm's side. */
function reversed(comparison: Comparison): Comparison {
  const { arm, against, wins, ties, losses, interval, finding } = comparison
  return {
    arm: against,
    against: arm,
    wins: losses,
    ties,
    losses: wins,
    interval: [-interval[1], -interval[0]],
    finding: finding === 'better' || finding === 'worse' ? OPPOSITE[finding] : finding,
  }
}

/** Such as: at $0.004 and 3.1 s a task against $0.001 and 1.0 s. Without a price, in tokens. */
function price({ arms, tasks }: Trial, { arm, against }: Comparison): string {
  const pair = [arm, against].flatMap((name) => arms.filter((each) => each.name === name))
  const priced =
    pair.every(({ costUsd }) => costUsd !== null) && pair.some(({ costUsd }) => costUsd)
  const [own, other] = pair.map(({ costUsd, tokens, meanMs }: TrialArm) => {
    const spent = priced
      ? usd(Number(costUsd) / tasks.counted)
      : plural(Math.round(tokens / tasks.counted), 'token')
    return `${spent} and ${duration(meanMs ?? 0)}`
  })
  return `at ${own} a task against ${other}`
}

/** How sure, on what evidence, and at what price. */
function grounds(trial: Trial, comparison: Comparison): string {
  const { counted, total, judged } = trial.tasks
  const tasks = `${counted < total ? `${count(counted)} of ` : ''}${plural(total, 'task')}`
  const labels = judged > 0 ? `, ${judged < counted ? 'partly ' : ''}model-labelled` : ''
  const interval = `95% interval ${pointRange(comparison.interval)}`
  return `over ${tasks} (${interval}${labels}), ${price(trial, comparison)}`
}

function lead(comparison: Comparison): string {
  const gap = points(gapOf(comparison))
  return `${gap} ${gap === '1' ? 'point' : 'points'}`
}

function conclusion(trial: Trial): string {
  const { status, tasks, arms, recommended, moreTasks } = trial
  if (status === 'running')
    return `${count(tasks.counted)} of ${plural(tasks.total, 'task')} counted so far; nothing is concluded until the trial ends.`
  if (tasks.counted === 0) return 'No task was counted, so the trial says nothing.'
  if (
    arms.every(({ failures, passed }) => failures === tasks.counted || (!tasks.judged && !passed))
  )
    return 'No arm passed any task, so the trial cannot choose: see why they failed.'
  const rank = (name: string): number => arms.find((arm) => arm.name === name)?.quality ?? 0
  // The first that fits is between the strongest arms.
  const views = trial.comparisons
    .flatMap((each) => [each, reversed(each)])
    .sort((a, b) => rank(b.arm) - rank(a.arm) || rank(b.against) - rank(a.against))
  const own = views.filter(({ arm }) => arm === recommended)
  const beaten = new Set(views.filter(({ finding }) => finding === 'worse').map(({ arm }) => arm))
  const isOpen = ({ arm, against }: Comparison): boolean => !beaten.has(arm) && !beaten.has(against)

  const equal = own.find((each) => each.finding === 'equal' && isOpen(each))
  // An arm that passes nothing is not recommended, though it may be the cheaper.
  if (equal && rank(equal.against) === 0)
    return `Use ${equal.arm}: ${equal.against} passed no task, though they are equal ${WITHIN} ${grounds(trial, equal)}.`
  if (equal)
    return `Use ${equal.arm}: it costs no more than ${equal.against}, and is as good ${WITHIN} ${grounds(trial, equal)}.`
  const better = own.find(({ finding }) => finding === 'better')
  if (better)
    return `Use ${better.arm}: it beat ${better.against} by ${lead(better)} ${grounds(trial, better)}.`

  const open = views.filter((each) => isOpen(each) && gapOf(each) >= 0)
  const unsure = open.find(({ finding }) => finding === 'inconclusive')
  const out = beaten.size > 0 ? `rules out ${[...beaten].join(' and ')}, but ` : ''
  if (unsure) {
    const standing = gapOf(unsure) > 0 ? `is ${lead(unsure)} ahead` : 'is level'
    const more = moreTasks
      ? `; about ${count(moreTasks)} more tasks would tell, if they went as these did`
      : ''
    return `The trial ${out}cannot tell ${unsure.arm} from ${unsure.against}: ${unsure.arm} ${standing} ${grounds(trial, unsure)}${more}.`
  }
  if (open[0])
    return `The trial ${out}cannot choose without a price for every model: ${open[0].arm} is as good as ${open[0].against} ${WITHIN} ${grounds(trial, open[0])}.`
  return 'No arm is the best: the judges found for one over another in a circle (model-labelled).'
}

/** Which arm, how sure, and at what cost and time; or about how many more tasks would tell. */
export function trialSentence(trial: Trial): string {
  return `${trial.simulated ? 'Simulated, and so no evidence. ' : ''}${conclusion(trial)}`
}
