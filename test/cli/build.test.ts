import { describe, expect, test } from 'vitest'
import { COMMIT, useMachine } from '../support/repository.ts'
import { approve, edges, node, nodeOf, outcomes, reject, useRig } from '../support/rig.ts'

const rig = useRig({ variables: { LEASE_SECONDS: '600' } })
const machine = useMachine(rig)

const agent = (nodeId: string, name = nodeId) => ({ nodeId, role: 'worker' as const, agent: name })
const command = (nodeId: string, more = {}) => ({
  nodeId,
  role: 'reviewer' as const,
  command: nodeId,
  ...more,
})
const patchOf = async (id: string) => `${Buffer.from(await rig.client.patch(id))}`

const SHOP = `
  echo 'exports.total = (prices) => 0' > total.js
  echo "const { test } = require('node:test'), { equal } = require('node:assert'), { total } = require('./total.js')
    require('node:fs').writeFileSync('coverage.txt', 'left by a test run')
    test('adds prices', () => equal(total([1, 2]), 3))
    test('an empty basket is free', () => equal(total([]), 0))" > total.test.js`

describe('build-v1', () => {
  test('a builder mends what the real tests fail, a checker approves, and `flight apply` leaves them passing', async () => {
    const { path: repository, sh } = await machine.repository(SHOP)
    await expect(sh('node --test')).rejects.toThrow('adds prices')
    await sh('rm coverage.txt')
    const first = await sh('git rev-parse HEAD')
    await machine.runner({
      coder: {
        repository,
        setup: 'mkdir deps; echo installed > deps/lib.js',
        command: `if grep -q 'Reduce of empty array'; then
            sed 's/a + b)/a + b, 0)/' total.js > t; mv t total.js; echo 'Started the sum at 0.'
          else
            echo 'exports.total = (prices) => prices.reduce((a, b) => a + b)' > total.js; echo notes > NOTES
            (cd '${repository}'; echo later > later.txt; git add .; ${COMMIT} -m later); echo Summed.
          fi`,
      },
      tests: { repository, command: ['node', '--test'] },
    })
    const { task, calls } = rig.scene(() => approve())
    const seats = ['--seat', 'builder=agent:coder', '--seat', 'checker=lab/checker']
    const run = await machine.flight('run', '-t', 'build-v1', ...seats, '--gate', '--json', task)
    const flight = JSON.parse(run.stdout)
    expect(flight).toMatchObject({ status: 'landed', verdict: 'approved', rounds: 2 })
    expect(run.exitCode).toBe(0)
    expect(nodeOf(flight, 'tests').data).toMatchObject({ vote: 'reject' })
    expect([flight.patch.base, flight.calls.total]).toEqual([first, 3])
    expect(calls).toHaveLength(1)
    expect(calls[0].prompt).toContain(
      '+exports.total = (prices) => prices.reduce((a, b) => a + b, 0)',
    )

    const { stdout: shown } = await machine.flight('show', flight.id, '--all')
    for (const text of [run.stderr, shown]) expect(text).toContain(`\`flight apply ${flight.id}\``)
    expect(shown).toMatch(/reject: ….{240}$/m)

    expect((await machine.flight('apply', flight.id, '-C', repository)).exitCode).toBe(0)
    expect(await sh('git status --short; git worktree list | wc -l')).toMatch(
      /^ M total.js\n\?\? NOTES\n\s*1$/,
    )
    expect(await sh('node --test')).toContain('pass 2')
  })

  test('as a node of another topology, it goes on from its own work when that is sent back', async () => {
    const { path: repository } = await machine.repository()
    await machine.runner({
      adder: { repository, command: 'echo more >> a.txt; echo Done.' },
      tests: { repository, command: 'grep -q more a.txt' },
    })
    const topologyId = await rig.save({
      synthesisStrategy: 'unanimous',
      rounds: 2,
      nodes: [
        { nodeId: 'build', role: 'worker', use: 'build-v1' },
        node('owner', { role: 'reviewer' }),
      ],
      edges: edges('build>owner'),
    })
    const { task } = rig.scene(({ model, prompt }) =>
      model === 'checker' || prompt.includes('+more\n+more') ? approve() : reject(),
    )
    const seats = { builder: { agent: 'adder' }, checker: 'lab/checker' }
    const flight = await rig.fly({ task, topologyId, seats })
    expect(flight).toMatchObject({ verdict: 'approved', rounds: 2 })
    expect(await patchOf(flight.id)).toMatch(/ old\n\+more\n\+more\n$/)
  })

  test('a builder that changes nothing is told what fails, and one that repeats itself is rejected', async () => {
    const { path: repository } = await machine.repository(SHOP)
    await machine.runner({
      idle: {
        repository,
        command: `if grep -q 'adds prices'; then echo x > x; fi; echo "Done $$."`,
      },
      tests: { repository, command: ['node', '--test'] },
    })
    const { task, calls } = rig.scene()
    const seats = { builder: { agent: 'idle' }, checker: 'lab/checker' }
    const flight = await rig.fly({ task, topologyId: 'build-v1', seats })
    expect(flight).toMatchObject({ status: 'landed', verdict: 'rejected', rounds: 3 })
    expect([calls, nodeOf(flight, 'tests#3').attempts]).toEqual([[], []])
    const refused = await machine.flight('apply', flight.id, '-C', repository)
    expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('rejected') })
    expect((await machine.flight('show', flight.id)).stdout).not.toContain('flight apply')
  })

  test("a model's text is judged from standard input, and never by a repository that lacks it", async () => {
    const { path: repository } = await machine.repository()
    const { mail } = await machine.runner({
      blind: { repository, command: 'true' },
      reader: { repository, reads: 'text', command: 'test -e a.txt; grep -q SELECT' },
      bare: { command: 'tee "$MAIL/input" | grep -q SELECT' },
    })
    const fly = (tests: string) => {
      const { task } = rig.scene(({ model, nth }) =>
        model === 'checker' ? approve() : nth === 0 ? 'Nonsense.' : 'SELECT 1',
      )
      const seats = { builder: 'lab/builder', tests: { agent: tests }, checker: 'lab/checker' }
      return rig.fly({ task, topologyId: 'build-v1', seats, budgetUsd: 5 })
    }
    const blind = await fly('blind')
    expect(blind).toMatchObject({ status: 'failed', verdict: null })
    expect(blind.error?.message).toMatch(/"builder" is text.*reads: text/)
    expect(await fly('reader')).toMatchObject({ verdict: 'approved', rounds: 2 })
    expect(await fly('bare')).toMatchObject({ verdict: 'approved', rounds: 2 })
    expect(mail.read('input')).toBe('SELECT 1')
  })
})

describe('a command', () => {
  test('votes by its exit code, and fails when it has none to give', async () => {
    await machine.runner({
      passes: { command: 'true' },
      fails: { command: String.raw`seq 900000; printf '\033[31mlast words\033[0m' >&2; exit 3` },
      killed: { command: 'kill -9 $$' },
      unready: { setup: 'echo no registry >&2; exit 1', command: 'true' },
      slow: { command: 'sleep 600' },
      'slow-setup': { setup: 'sleep 600', command: 'true' },
    })
    const fly = async (name: string) => {
      const timeoutMs = name.startsWith('slow') ? 2000 : undefined
      const topologyId = await rig.save({
        synthesisStrategy: 'unanimous',
        nodes: [node('maker'), command('gate', { command: name, timeoutMs })],
        edges: edges('maker>gate'),
      })
      return rig.fly({ task: rig.scene().task, topologyId, budgetUsd: 5 })
    }
    const [passes, fails, ...others] = await Promise.all(
      ['passes', 'fails', 'killed', 'unready', 'slow', 'slow-setup'].map(fly),
    )
    expect(passes).toMatchObject({ verdict: 'approved', usage: nodeOf(passes, 'maker').usage })
    expect(fails.verdict).toBe('rejected')
    expect(fails.tally?.ballots[0]?.reason).toMatch(/exited with 3.*900000\nlast words$/s)
    expect(others.map(({ status, verdict }) => [status, verdict])).toEqual(
      Array(4).fill(['failed', null]),
    )
    expect(others.map(({ error }) => error?.message)).toEqual(
      [/killed by SIGKILL/, /setup exited with 1. no registry/, /deadline/, /deadline/].map((why) =>
        expect.stringMatching(why),
      ),
    )
  })
})

describe('the nodes below a patch', () => {
  const adds = (repository: string, name: string) => ({
    repository,
    command: `echo more >> ${name}; echo Done.`,
  })
  const lists = (repository: string) => ({ repository, command: 'touch litter; ls | xargs' })

  test('start with it, through a gate and a model, and into and out of a group', async () => {
    const { path } = await machine.repository()
    await machine.runner({
      one: adds(path, 'one'),
      two: adds(path, 'two'),
      three: adds(path, 'three'),
      lint: lists(path),
      final: lists(path),
    })
    const inner = await rig.save({
      nodes: [agent('two'), node('summary')],
      edges: edges('two>summary'),
    })
    const topologyId = await rig.save({
      synthesisStrategy: 'unanimous',
      nodes: [
        ...[agent('one'), command('lint'), node('note')],
        ...[
          { nodeId: 'group', role: 'worker' as const, use: inner },
          agent('three'),
          command('final'),
        ],
      ],
      edges: edges(
        'one>lint',
        'lint>note',
        'note>group',
        'group>three',
        'three>final',
        'one>final:evidence',
      ),
    })
    const flight = await rig.fly({ task: rig.scene().task, topologyId })
    expect([flight.error, flight.verdict]).toEqual([null, 'approved'])
    expect(nodeOf(flight, 'final').output).toMatch(/a.txt litter one three two$/)
    expect((await patchOf(flight.id)).match(/^\+\+\+ .*/gm)).toEqual(
      ['one', 'three', 'two'].map((name) => `+++ b/${name}`),
    )
  })

  test("of a list start each with its own item's", async () => {
    const { path } = await machine.repository()
    await machine.runner({
      each: { repository: path, command: `touch "$(grep -o 'file-[a-z]*')"; echo Done.` },
      sees: lists(path),
    })
    const topologyId = await rig.save({
      synthesisStrategy: 'unanimous',
      nodes: [
        { ...agent('each'), forEach: 'sources' },
        command('sees', { forEach: { node: 'each', path: '' } }),
      ],
      edges: edges('each>sees'),
    })
    const sources = ['file-a', 'file-b'].map((text, at) => ({ id: `s${at}`, text }))
    const flight = await rig.fly({ task: 'Do it.', topologyId, sources })
    expect(flight.verdict).toBe('approved')
    expect(nodeOf(flight, 'sees[0]').output).toMatch(/a.txt file-a litter$/)
    expect(nodeOf(flight, 'sees[1]').output).toMatch(/a.txt file-b litter$/)
  })

  test('start with none of several: an agent is told so, and a command fails', async () => {
    const { path } = await machine.repository()
    const { mail } = await machine.runner({
      left: adds(path, 'left'),
      right: adds(path, 'right'),
      looks: { repository: path, command: 'cat > "$MAIL/prompt"; ls' },
      final: lists(path),
    })
    const topologyId = await rig.save({
      synthesisStrategy: 'unanimous',
      nodes: [agent('left'), agent('right'), agent('looks'), command('final')],
      edges: edges('left>looks', 'right>looks', 'looks>final'),
    })
    const flight = await rig.fly({ task: 'Do it.', topologyId })
    expect(nodeOf(flight, 'looks').output?.trim()).toBe('a.txt')
    expect(mail.read('prompt')).toContain('none of the diffs')
    expect(flight).toMatchObject({ status: 'failed', verdict: null })
    expect(flight.error?.message).toContain('different patches, from "left" and "right"')
  })

  test('go on from their own last round, unless the patch above them has changed', async () => {
    const { path } = await machine.repository()
    await machine.runner({ upper: adds(path, 'upper'), lower: adds(path, 'lower') })
    const fly = async (...more: string[]) => {
      const topologyId = await rig.save({
        synthesisStrategy: 'unanimous',
        rounds: 2,
        nodes: [agent('upper'), agent('lower'), node('checker', { role: 'reviewer' })],
        edges: edges('upper>lower', 'lower>checker', ...more),
      })
      const { task } = rig.scene(({ nth }) => (nth === 0 ? reject() : approve()))
      const { id } = await rig.fly({ task, topologyId })
      const patch = await rig.client.patch(id, { node: 'lower#2' })
      return `${Buffer.from(patch)}`.match(/^\+.*/gm)?.join(' ')
    }
    expect(await fly()).toBe('+++ b/lower +more +more +++ b/upper +more')
    expect(await fly('upper>checker')).toBe('+++ b/lower +more +++ b/upper +more +more')
  })

  test('fail in another repository, unless they read the work as text', async () => {
    const [one, other] = [await machine.repository(), await machine.repository('echo b > b.txt')]
    await machine.runner({
      back: adds(one.path, 'back'),
      lost: adds(other.path, 'front'),
      front: { ...adds(other.path, 'front'), reads: 'text' },
    })
    const fly = async (name: string) => {
      const nodes = [agent('back'), agent('next', name)]
      return rig.fly({
        task: 'Do it.',
        topologyId: await rig.save({ nodes, edges: edges('back>next') }),
      })
    }
    expect((await fly('lost')).error?.message).toMatch(/does not have. Fetch it.*reads: text/)
    expect(await patchOf((await fly('front')).id)).not.toContain('back')
  })

  test('an agent whose reply must be corrected keeps the files that it changed', async () => {
    const { path: repository } = await machine.repository()
    const text = `if [ -e made ]; then echo '{"ok":true}'; else echo made > made; echo Oops.; fi`
    await machine.runner({ shaped: { repository, command: text } })
    const schema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] }
    const flight = await rig.fly({ task: 'Do it.', schema, seats: { worker: { agent: 'shaped' } } })
    expect([flight.data, outcomes(flight, 'worker')]).toEqual([{ ok: true }, ['invalid', 'ok']])
    expect(await patchOf(flight.id)).toContain('+made')
  })
})

describe('`flight apply`', () => {
  test('refuses an item that was rejected or never checked, though the flight landed', async () => {
    const { path: repository, sh } = await machine.repository()
    await machine.runner({
      coder: { repository, command: "grep -o 'item-[a-z]*' > item; echo Done." },
      tests: { repository, command: '! grep -q lost item || kill -9 $$; grep -q good item' },
    })
    const use = await rig.save({
      kind: 'pair',
      nodes: [agent('coder'), command('tests')],
      edges: edges('coder>tests'),
    })
    const nodes = [node('fix', { model: undefined, forEach: 'sources', use, maxFailures: 2 })]
    const sources = ['good', 'bad', 'lost'].map((id) => ({ id, text: `item-${id}` }))
    const flight = await rig.fly({ task: 'Do it.', sources, topologyId: await rig.save({ nodes }) })
    expect(flight.verdict).toBe('approved')
    const apply = (name: string) =>
      machine.flight('apply', flight.id, '-C', repository, '--node', name)
    for (const [name, why] of [
      ['fix[1]', 'was rejected'],
      ['fix[1]/coder', 'was rejected'],
      ['fix[2]/coder', 'No test or checker saw'],
    ])
      expect(await apply(name)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(why) })
    expect(await apply('fix[0]')).toMatchObject({ exitCode: 0, stderr: '' })
    expect(await sh('cat item')).toBe('item-good')
  })

  test('refuses work that an agent changed after its last check, as `--gate` does', async () => {
    const { path: repository } = await machine.repository()
    await machine.runner({
      coder: { repository, command: 'echo new > a.txt; echo Done.' },
      tests: { repository, command: 'grep new a.txt' },
      polisher: { repository, command: 'echo broken > a.txt; echo Done.' },
    })
    const topologyId = await rig.save({
      nodes: [agent('coder'), command('tests'), agent('polisher')],
      edges: edges('coder>tests', 'tests>polisher'),
    })
    const { id } = await rig.fly({ task: 'Do it.', topologyId })
    expect(await machine.flight('apply', id, '-C', repository)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('No test or checker saw this patch'),
    })
    expect(await machine.flight('watch', id, '--gate')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('after its last check'),
    })
    const { stdout: shown } = await machine.flight('show', id)
    expect(shown).toMatch(/Status +unchecked.*An earlier patch was approved/s)
    expect(shown).not.toContain('flight apply')
    await expect
      .poll(async () => (await machine.flight('list', '-t', topologyId)).stdout)
      .toContain(' unchecked ')
    expect((await machine.flight('apply', id, '-C', repository, '--force')).exitCode).toBe(0)
  })
})
