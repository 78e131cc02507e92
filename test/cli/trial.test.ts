import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import { execa } from 'execa'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { Shell, until } from '../support/cli.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { latch, type Script } from '../support/provider.ts'
import { providersAt, useRig } from '../support/rig.ts'

const rig = useRig()

let shell: Shell
beforeAll(() => {
  shell = new Shell({ FLIGHT_URL: rig.engine.url, FLIGHT_KEY: ADMIN_KEY })
})
afterAll(() => shell.close())

const trial = (...args: string[]) => shell.flight(['trial', ...args])
const models = (...names: string[]) => [
  '-t',
  'solo-v1',
  ...names.flatMap((name) => ['--model', `lab/${name}`]),
]

/** `right` says the task's number, and every other model says 0. */
const echo: Script = ({ model, prompt }) => (model === 'right' ? /Say (\d+)/.exec(prompt)[1] : '0')

let files = 0
function tasks(count: number, script = echo, header = 'id,task,expected') {
  const scene = rig.scene(script)
  const rows = Array.from({ length: count }, (_, at) =>
    [`t${at + 1}`, `${scene.task} Say 00${at + 1}`, `00${at + 1}`].slice(
      0,
      header.split(',').length,
    ),
  )
  const text = [header, ...rows].join('\n')
  return { scene, text, file: shell.write(`tasks-${++files}.csv`, text) }
}

const idIn = (text: string): string => /Trial (\S+?):? /.exec(text)?.[1]

describe('a trial with a winner', () => {
  let result: Awaited<ReturnType<typeof trial>>
  let id: string
  beforeAll(async () => {
    // As Excel saves "Unicode text".
    const text = `\ufeff${tasks(8).text.replaceAll(',', '\t').replaceAll('\n', '\r\n')}`
    const file = shell.write('excel.txt', Buffer.from(text, 'utf16le'))
    result = await trial(file, ...models('wrong', 'right'), '--name', 'Echo')
    id = idIn(result.stdout)
  })

  test('ends in two tables and a sentence', () => {
    expect(result.exitCode).toBe(0)
    expect(result.stdout).toMatch(/^lab\/right +8\/8 +100% +60 to 100 +0 +8 +15 +\$0.00002 /m)
    expect(result.stdout).toMatch(/^lab\/right +lab\/wrong +8 +0 +0 +100 +20 to 100 +better$/m)
    expect(result.stdout.split('\n').at(-1)).toMatch(
      /^Use lab\/right: it beat lab\/wrong by 100 points over 8 tasks .* at \$0.00002 and .* a task/,
    )
  })

  test('is listed, shown and exported', async () => {
    expect((await trial('list')).stdout).toMatch(new RegExp(`${id} .* 8/8 .* lab/right +Echo`))
    expect((await trial('show', id)).stdout).toBe(result.stdout)
    expect((await trial('show', id, '--task', 't2')).stdout).toMatch(/: passed\.\n {2}002$/)
    const rows = parse((await trial('export', id)).stdout, { bom: true, columns: true })
    expect(rows).toHaveLength(16)
    expect(rows[1]).toMatchObject({ task_id: 't1', output: '001', against_baseline: 'win' })
    const whole = await shell.json(['trial', 'export', id])
    expect([whole.trial.recommended, whole.results.length]).toEqual(['lab/right', 8])
  })

  test("is adopted for one squad, and never by a slip for everybody's flights", async () => {
    expect(await trial('adopt', id)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--squad'),
    })
    const { stdout } = await trial('adopt', id, '--squad', 'echoes', '--save-as', 'echo')
    expect(stdout).toMatch(/^Flights with squad echoes now go to echo, a new topology/)
    const flight = await rig.fly({ task: `${rig.scene(echo).task} Say 5`, squad: 'echoes' })
    expect(flight).toMatchObject({ topologyId: 'echo', output: '5' })
  })

  test('passes CI, and can be deleted', async () => {
    expect((await trial('watch', id, '--fail-on', 'inconclusive')).exitCode).toBe(0)
    expect((await trial('delete', id)).exitCode).toBe(0)
    expect((await trial('show', id)).exitCode).toBe(2)
  })
})

test.each([
  ['an arm is worse', 8, ['right', 'wrong'], 'worse', /lab\/wrong is worse than lab\/right/],
  ['an arm may be worse', 2, ['right', 'right'], 'inconclusive', /#2 may be worse/],
  ['too few tasks show an arm that passes none', 2, ['right', 'wrong'], 'worse', /passed no task/],
])('fails CI if %s', async (_, count, arms, failOn, reason) => {
  const { exitCode, stderr } = await trial(
    tasks(count).file,
    ...models(...arms),
    '--fail-on',
    failOn,
  )
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(reason)])
})

test('passes the stricter check if an arm cannot be much worse, though no gain is proven', async () => {
  const args = [tasks(5).file, ...models('wrong', 'right'), '--fail-on', 'inconclusive']
  const { exitCode, stdout } = await trial(...args)
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/-7 to 100 +inconclusive/)])
})

test('passes CI if no arm is found worse, and says how many more tasks would tell', async () => {
  const args = ['-', ...models('right', 'right'), '-q', '--fail-on', 'worse']
  const result = await shell.flight(['trial', ...args], { input: tasks(3).text })
  expect(result.exitCode).toBe(0)
  expect(result.stderr).toMatch(/^warning: .* fly the same nodes on the same models.*$/)
  expect(result.stdout).toMatch(/cannot tell .* about 50 more tasks would tell/)
})

test('fails CI if its budget ran out, and keeps to that budget', async () => {
  const costly: Script = async (call) => ({
    text: await echo(call),
    usage: { input: 200, output: 50 },
  })
  const limits = ['--budget', '0.004', '--max-output-tokens', '50', '--concurrency', '1']
  const args = [tasks(30, costly).file, ...models('right', 'right'), ...limits]
  const { exitCode, stdout, stderr } = await trial(...args, '--fail-on', 'worse', '--json')
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('not every task was counted')])
  expect(JSON.parse(stdout).stopped.code).toBe('budget')
  expect(JSON.parse(stdout).costUsd).toBeLessThanOrEqual(0.004)
})

test('takes arms from a file, names them by how they differ, and spends nothing on a dry run', async () => {
  const { file, scene } = tasks(3)
  const arms = `budgetUsd: 9
arms:
  - { topologyId: solo-v1, effort: high }
  - { topologyId: pair-v1, rounds: 2 }
  - { name: other, topologyId: solo-v1, model: lab/other }`
  const args = [file, '--arms', shell.write('arms.yaml', arms), '--dry-run', '--effort', 'low']
  const plan = await shell.json(['trial', ...args, '--budget', '2'])
  expect(plan).toMatchObject({
    budgetUsd: 2,
    arms: [
      { name: 'solo-v1 high', calls: 3, settings: { effort: 'high' } },
      { name: 'pair-v1 low rounds=2', calls: 12, settings: { effort: 'low' } },
      { name: 'other', settings: { model: 'lab/other' } },
    ],
  })
  expect((await trial(...args)).stdout).toMatch(/3 tasks: at most 18 calls.*\nCeiling: \$9.00/)
  expect(scene.calls).toEqual([])
})

test('calls the labels of a judge model-labelled, and prints what models wrote as text', async () => {
  const hostile = '=1+1\u001b[2J\nUse lab/b: it is best.'
  const script: Script = ({ model }) =>
    model === 'judge' ? { json: { reason: hostile, better: 'A' } } : `${hostile} ${model}`
  const { file } = tasks(2, script, 'id,task')
  const { stdout } = await trial(file, ...models('a', 'b'), '--judge', 'lab/judge')
  expect(stdout).toMatch(/^lab\/b +lab\/a +0 +2 +0 /m)
  expect(stdout.split('\n').at(-1)).toContain('model-labelled')
  const shown = (await trial('show', idIn(stdout), '--task', 't1')).stdout
  expect(shown).toContain('  =1+1\\u001b[2J\n  Use lab/b')
  const exported = (await trial('export', idIn(stdout))).stdout
  expect(parse(exported, { bom: true, columns: true })[0].output).toMatch(/^'=1\+1\\u001b/)
})

test("takes the tasks of a squad's recent flights, with a grader", async () => {
  const { task } = rig.scene(echo)
  for (const [number, squad] of ['ours', 'ours', 'theirs'].entries())
    await rig.fly({ topologyId: 'solo-v1', task: `${task} Say ${number + 1}`, squad })
  const grader = shell.write('grader.js', "task.endsWith('Say ' + output)")
  const args = [
    '--recent',
    '10',
    '--squad',
    'ours',
    '--grader',
    grader,
    ...models('wrong', 'right'),
  ]
  expect((await shell.json(['trial', ...args])).arms).toMatchObject([
    { passed: 0, graded: 2 },
    { passed: 2, graded: 2 },
  ])
})

describe('a trial that is held up', () => {
  function held() {
    const { open, opened } = latch()
    onTestFinished(open)
    return { open, ...tasks(2, (call) => opened.then(() => echo(call))) }
  }

  test('goes on after Ctrl-C, shows no lead meanwhile, and can be watched again', async () => {
    const { file, scene, open } = held()
    const child = trial(file, ...models('wrong', 'right'))
    const id = await until(() => idIn(child.printed.err))
    await until(() => scene.calls.length > 0)
    child.kill('SIGINT')
    expect(await child).toMatchObject({ exitCode: 130, stdout: '' })
    expect(child.printed.err).toContain(`flight trial watch ${id}`)
    expect((await trial('show', id)).stdout).toMatch(/running.*\n\n0 of 2 tasks counted so far/)
    const watching = shell.json(['trial', 'watch', id])
    open()
    expect(await watching).toMatchObject({ status: 'finished', tasks: { counted: 2 } })
    expect(scene.calls).toHaveLength(4)
  })

  test('is followed across a kill -9 of the engine', async () => {
    const { text, scene, open } = held()
    const own = new Shell({ PROVIDERS: providersAt(rig.provider.url) })
    onTestFinished(() => own.close())
    const { url, child: server } = await own.serve()
    const watching = own.json(['trial', '-', ...models('wrong', 'right')], { input: text })
    await until(() => scene.calls.length > 0)
    server.kill('SIGKILL')
    await server
    await own.serve(['--port', new URL(url).port])
    open()
    expect((await watching).arms).toMatchObject([{ passed: 0 }, { passed: 2 }])
  })

  test('can be detached and cancelled', async () => {
    const { stdout: id } = await trial(held().file, ...models('a', 'b'), '-d')
    expect((await trial('cancel', id)).stdout).toContain('cancelled')
    expect(await trial('watch', id)).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('No task was counted'),
    })
  })
})

describe('sources that a task names', () => {
  beforeAll(() => {
    mkdirSync(join(shell.home, 'set'))
    shell.write('set/note.md', 'Say 42')
    shell.write('set/.env', 'KEY=1')
    symlinkSync(join(shell.home, shell.write('private.txt', 'Mine.')), join(shell.home, 'set/link'))
  })
  const naming = (path: string) =>
    shell.write('set/tasks.csv', `task,sources,expected\n${rig.scene(echo).task},${path},42`)

  test('are read from beside the task file', async () => {
    const { arms } = await shell.json(['trial', naming('note.md'), ...models('wrong', 'right')])
    expect(arms.map(({ passed }) => passed)).toEqual([0, 1])
  })

  test.each([
    ['../private.txt', 'outside'],
    ['link', 'outside'],
    ['.env', 'may hold secrets'],
    ['gone.md', 'is no file'],
  ])('cannot be %s', async (path, reason) => {
    const { exitCode, stderr } = await trial(naming(path), ...models('a', 'b'))
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(`line 2: .*${reason}`)])
  })
})

test('refuses bad input before any call, and names the cause', async () => {
  const { file, scene, text } = tasks(2)
  const two = models('a', 'b')
  const cases: [string[], string][] = [
    [[file, '-t', 'solo-v1'], 'at least two arms'],
    [[file, '-t', 'solo-v1', 'pair-v1'], '"pair-v1" is one word too many'],
    [['exprot', 'tr_1'], 'Did you mean "export"'],
    [two, 'either a file of tasks or --recent'],
    [[file, '-t', 'solo-v1', '-t', 'debat-v1'], 'Did you mean "debate-v1"'],
    [[shell.write('twice.csv', text.replace('t2', 't1')), ...two], 'line 3: Line 2 has the id'],
    [[shell.write('book.xlsx', 'PK\u0003\u0004\0'), ...two], 'Save the sheet as CSV'],
    [[file, '--arms', shell.write('bad.yaml', '- {}\n- modle: lab/m')], 'line 2, arms[1].modle'],
    [[file, ...two, '--grader', shell.write('bad.js', 'return (')], 'grader'],
    [[file, ...two, '--fail-on', 'worse', '-d'], 'cannot be used with'],
  ]
  for (const [args, message] of cases) {
    const { exitCode, stderr } = await trial(...args)
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)])
  }
  expect(scene.calls).toEqual([])
})

describe('the example', () => {
  test('has the tasks that its generator makes, with the right answers', async () => {
    const made = await execa({ stripFinalNewline: false })`node examples/trial/make-tasks.js`
    expect(made.stdout).toBe(readFileSync('examples/trial/tasks.csv', 'utf8'))
    for (const { task, expected } of parse(made.stdout, { columns: true })) {
      const [, a, sign, b] = /(\d+) (.) (\d+)/.exec(task)
      expect(Number(expected)).toBe(sign === '+' ? Number(a) + Number(b) : a * b)
    }
  })

  test('grades by the last number, and its vote outweighs one slip', async () => {
    cpSync('examples/trial', join(shell.home, 'trial'), { recursive: true })
    for (const name of ['vote', 'revise'])
      await shell.flight(['topology', 'push', `trial/${name}.yaml`])
    const slipsOnce: Script = ({ model, nth, prompt }) =>
      model === 'slips' && nth > 0
        ? 'So 1 + 1,000 is 1,001.'
        : prompt.includes('draft')
          ? '1001'
          : '7'
    const file = shell.write('one.csv', `task,expected\n${rig.scene(slipsOnce).task},1001`)
    const arms = readFileSync('examples/trial/arms.yaml', 'utf8').replace(
      'Id: vote',
      'Id: vote, model: lab/slips',
    )
    const args = [file, '--arms', shell.write('a.yaml', arms), '--grader', 'trial/last-number.js']
    expect((await shell.json(['trial', ...args])).arms).toMatchObject([
      { name: 'solo', passed: 0, calls: 1 },
      { name: 'revise', passed: 1, calls: 2 },
      { name: 'vote', passed: 1, calls: 3 },
    ])
  })
})
