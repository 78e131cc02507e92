import { pointRange } from '../../client/trial-summary.ts'
import { EQUAL_WITHIN, type Trial } from '../../contract/trial.ts'

export type FailOn = 'worse' | 'inconclusive'

/** Why the trial fails under `--fail-on`, or null. What was not measured never passes. */
export function objection(trial: Trial, failOn: FailOn): string | null {
  const { arms, comparisons, tasks, simulated, status } = trial
  const baseline = arms[0]
  const failing = comparisons
    .filter(({ against }) => against === baseline?.name)
    .filter(
      ({ finding, interval: [low] }) =>
        finding === 'worse' || (finding === failOn && low < -EQUAL_WITHIN),
    )
    .map(
      ({ arm, against, finding, interval }) =>
        `${arm} ${finding === 'worse' ? 'is' : 'may be'} worse than ${against} (${pointRange(interval)} points)`,
    )
  if (failing.length > 0) return failing.join('; ')
  if (simulated) return 'it was simulated'
  if (status !== 'finished' || tasks.counted < tasks.total) return 'not every task was counted'
  // With a wrong key, say, every task is a tie. With a few tasks, losing them all is no finding.
  const broken = arms
    .slice(1)
    .find(({ failures, quality }) => failures === tasks.counted || quality === 0)
  return broken ? `${broken.name} passed no task` : null
}
