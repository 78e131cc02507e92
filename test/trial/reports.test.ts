import { parse } from 'csv-parse/sync'
import { describe, expect, it } from 'vitest'
import { trialCsv } from '../../src/client/trial-export.ts'
import { trialSentence } from '../../src/client/trial-summary.ts'
import { conclude } from '../../src/trial/statistics.ts'

/** Arms a, b and c, of which each later one costs more, with the counts of b-a, c-a and c-b. */
function sentence(counts, { costUsd = 0.3, passed = 1, judged = 0, base = 0.5, ...more } = {}) {
  const tasks = counts[0][0] + counts[0][1] + counts[0][2]
  const tallies = counts.map(([wins, ties, losses], at) => {
    const [arm, against] = ['ba', 'ca', 'cb'][at]
    return { arm, against, wins, ties, losses }
  })
  const arms = [...'abc'.slice(0, counts.length > 1 ? 3 : 2)].map((name, at) => ({
    name,
    passed,
    failures: 0,
    quality: passed && base + (at && (counts[at - 1][0] - counts[at - 1][2]) / 1000),
    costUsd: costUsd && costUsd * (at + 1),
    tokens: tasks * 100 * (at + 1),
    meanMs: 1000 * (at + 1),
  }))
  const trial = {
    status: 'finished',
    tasks: { total: tasks, counted: tasks, judged },
    arms,
    ...more,
  }
  return trialSentence({ ...trial, ...conclude({ ...trial, plannedTasks: tasks, tallies }) })
}

describe('the sentence', () => {
  it.each([
    [
      [[12, 16, 2]],
      {},
      'Use b: it beat a by 33 points over 30 tasks (95% interval 6 to 56), at $0.02 and 2.0 s a task against $0.01 and 1.0 s.',
    ],
    [[[2, 16, 12]], { judged: 30 }, /^Use a: it beat b by 33 .*6 to 56, model-labelled\)/],
    [[[0, 60, 0]], {}, /^Use a: it costs no more than b, and is as good to within 10 points/],
    [[[0, 60, 0]], { costUsd: null }, /without a price.* 200 tokens and 2.0 s a task against 100/],
    [[[0, 30, 0]], {}, /cannot tell b from a: b is level .*-17 to 17.*about 25 more tasks/],
    [[[2, 19, 9]], {}, /cannot tell a from b: a is 23 points ahead .*-2 to 47.*about 5 more/],
    [
      [
        [20, 10, 0],
        [22, 8, 0],
        [5, 22, 3],
      ],
      {},
      /^The trial rules out a, but cannot tell c from b/,
    ],
    [[[0, 60, 0]], { passed: 0 }, /^No arm passed any task/],
    [[[0, 0, 0]], { status: 'cancelled' }, /^No task was counted/],
    [[[30, 0, 0]], { status: 'running' }, /nothing is concluded/],
    [[[30, 0, 0]], { simulated: true }, /^Simulated, and so no evidence/],
  ])('of %j with %j', (counts, more, expected) => {
    expect(sentence(counts, more)).toMatch(expected)
  })

  it('does not call an arm the cheaper when the cheaper one passed nothing', () => {
    expect(sentence([[1, 199, 0]], { base: 0 })).toMatch(/^Use b: a passed no task, though/)
  })
})

describe('an export as CSV', () => {
  const exported = (text) =>
    trialCsv([
      {
        taskId: text,
        task: text,
        expected: [text],
        gradedBy: 'expected',
        judgements: [{ judge: 'lab/j', first: text, second: 'b', preferred: null, reason: text }],
        runs: [{ arm: text, output: text, reason: text, passed: false, costUsd: null, ms: 12 }],
      },
    ])

  it('keeps ordinary text whole, and an unknown cost empty', () => {
    const text = 'Größe, "so";\n  - 1 = 2'
    expect(parse(exported(text), { bom: true, columns: true })).toMatchObject([
      { output: text, expected: JSON.stringify([text]), passed: 'false', cost_usd: '', ms: '12' },
    ])
  })

  it.each([
    '=1+1',
    '+1',
    '-1+1',
    '@SUM(1)',
    ' =1',
    '\t=1',
    '\n=1',
    '＝1',
    'a;=1',
    'a;"=1',
    'a\n-b',
  ])('has no formula from %j, whether it is read by commas or semicolons', (text) => {
    const csv = exported(text)
    const cells = [...parse(csv, { bom: true }).flat(), ...csv.replaceAll('"', '').split(/[;\r\n]/)]
    expect(cells.filter((cell) => /^\s*[-=+@＝]/.test(cell))).toEqual([])
  })
})
