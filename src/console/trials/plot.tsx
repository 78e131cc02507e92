import type { VNode } from 'preact'
import { count, usd } from '../../client/amounts.ts'
import { pointRange, points } from '../../client/trial-summary.ts'
import type { Trial } from '../../contract/trial.ts'

const [WIDTH, HEIGHT] = [400, 270]
const [LEFT, RIGHT, TOP, BOTTOM] = [42, 366, 14, 226]
const RADIUS = 8
const QUALITIES = [0, 0.25, 0.5, 0.75, 1]

const yOf = (quality: number): number => BOTTOM - quality * (BOTTOM - TOP)

/** Round numbers from zero to just past `most`. */
function ticksTo(most: number): number[] {
  const power = 10 ** Math.floor(Math.log10(most / 3))
  const step = power * ([1, 2, 5].find((each) => each * power >= most / 3) ?? 10)
  return Array.from({ length: Math.floor(most / step) + 2 }, (_, at) => at * step)
}

/** The same places in the same order, moved so that no mark or bar hides another. */
function apart(xs: number[]): number[] {
  const gap = 2 * RADIUS + 1
  const moved = [...xs]
  let last = -Infinity
  for (const [rank, [at, x]] of [...xs.entries()].sort((a, b) => a[1] - b[1]).entries()) {
    last = Math.min(Math.max(x, last + gap), RIGHT - (xs.length - 1 - rank) * gap)
    moved[at] = last
  }
  return moved
}

/** Each arm's quality, with its interval, against what a task costs it. */
export function Plot({ trial }: { trial: Trial }): VNode {
  const { arms, tasks, recommended } = trial
  const isPriced =
    arms.every(({ costUsd }) => costUsd !== null) && arms.some(({ costUsd }) => costUsd)
  const costs = arms.map(
    ({ costUsd, tokens }) => (isPriced ? Number(costUsd) : tokens) / tasks.counted,
  )
  const write = isPriced ? usd : (tokens: number): string => count(Math.round(tokens))
  const ticks = ticksTo(Math.max(...costs, isPriced ? 0 : 3))
  const xOf = (cost: number): number => LEFT + (cost / (ticks.at(-1) ?? 1)) * (RIGHT - LEFT)
  const xs = apart(costs.map(xOf))
  const marks = arms.map(({ name, quality, qualityInterval }, at) => {
    const [cost, [low, high]] = [costs[at] ?? 0, qualityInterval ?? [0, 1]]
    const [x, y] = [xs[at] ?? LEFT, yOf(quality ?? 0)]
    const title = `${name}: ${points(quality ?? 0)}% (${pointRange([low, high])}), at ${write(cost)}${isPriced ? '' : ' tokens'} a task`
    const bar = `M${x - 4} ${yOf(low)}h8m-4 0V${yOf(high)}m-4 0h8`
    return { name, x, y, title, bar, tone: name === recommended ? 'good' : 'live' }
  })
  return (
    <figure class="card plot">
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`Quality against cost. ${marks.map(({ title }) => title).join('. ')}.`}
      >
        {QUALITIES.map((quality) => (
          <g key={quality}>
            <path class="rule" d={`M${LEFT} ${yOf(quality)}H${RIGHT}`} />
            <text x={LEFT - 10} y={yOf(quality)} text-anchor="end">
              {quality * 100}%
            </text>
          </g>
        ))}
        {ticks.map((tick) => (
          <g key={tick}>
            <path class="rule" d={`M${xOf(tick)} ${TOP}V${BOTTOM}`} />
            <text x={xOf(tick)} y={BOTTOM + 17} text-anchor="middle">
              {tick === 0 ? '0' : write(tick)}
            </text>
          </g>
        ))}
        <text x={(LEFT + RIGHT) / 2} y={HEIGHT - 8} text-anchor="middle">
          {isPriced ? 'Cost of a task' : 'Tokens for a task'}
        </text>
        {marks.map(({ name, bar, tone }) => (
          <path key={name} class="bar" data-tone={tone} d={bar} />
        ))}
        {marks.map(({ name, x, y, title, tone }, at) => (
          <g key={name} class="mark" data-tone={tone} transform={`translate(${x} ${y})`}>
            <title>{title}</title>
            <circle r={RADIUS} />
            <text text-anchor="middle">{at + 1}</text>
          </g>
        ))}
      </svg>
      <figcaption>
        <p class="row">
          {marks.map(({ name, tone }, at) => (
            <span key={name} class="legend" data-tone={tone}>
              <b>{at + 1}</b>
              {name}
            </span>
          ))}
        </p>
        <p class="muted">
          Quality is the share of tasks passed
          {tasks.judged > 0 && ', or of comparisons won where judges decide (model-labelled)'}. Bars
          are each arm's 95% interval. Arms whose bars overlap may still differ task by task. Those
          that cost nearly the same are drawn side by side.
        </p>
      </figcaption>
    </figure>
  )
}
