import { describe, expect, test } from 'vitest'
import { stringify } from 'yaml'
import { edges, node, useRig } from '../support/rig.ts'

const rig = useRig()

const PAIR = {
  id: 'gate',
  name: 'Tür 門',
  kind: 'pair',
  nodes: [
    { nodeId: 'no', role: 'worker', model: 'lab/m', prompt: 'One.\nTwo.\n' },
    { nodeId: 'constructor', role: 'reviewer', model: 'lab/m' },
  ],
  edges: [{ fromNode: 'no', toNode: 'constructor', payloadKey: 'draft' }],
}
const YAML = stringify(PAIR)

const validate = (body, headers?) =>
  rig.engine.request('POST', '/v1/topologies/validate', { body, headers })

describe('the same graph gives the same result', () => {
  const ANCHORED = `
shared: &lab { model: lab/m }
id: gate
name: Tür 門
kind: pair
nodes:
  - { <<: *lab, nodeId: &maker no, role: worker, prompt: "One.\\nTwo.\\n" }
  - { <<: *lab, nodeId: constructor, role: reviewer }
edges: [{ fromNode: *maker, toNode: constructor, payloadKey: draft }]`
  const withNulls = { ...PAIR, quorum: null, nodes: PAIR.nodes.map((n) => ({ ...n, seat: null })) }

  test.each([
    ['as JSON', JSON.stringify(PAIR)],
    ['as JSON indented with tabs', JSON.stringify(PAIR, null, '\t')],
    ['as YAML', YAML],
    ['with a byte-order mark', `\ufeff${YAML}`],
    ['as UTF-16', Buffer.from(`\ufeff${YAML}`, 'utf16le')],
    ['with CRLF', YAML.replaceAll('\n', '\r\n')],
    ['with comments and a leading ---', `# Ours.\n---\n${YAML}# The end.\n`],
    ['with a closing ---', `${YAML}---\n# Nothing more.\n`],
    ['with anchors', ANCHORED],
    [
      'with its choices capitalised',
      YAML.replace(/pair|worker|draft/g, (word) => word.toUpperCase()),
    ],
    ['with its keys in another case', YAML.replace('kind', 'Kind').replaceAll('nodeId', 'node_id')],
    ['with null for optional fields', JSON.stringify(withNulls)],
  ])('%s', async (_, body) => {
    expect((await validate(body)).body).toEqual({
      valid: true,
      topology: PAIR,
      calls: 2,
      rule: expect.objectContaining({ type: 'vote', quorum: 1 }),
    })
  })

  test.each([
    'application/yaml',
    'text/yaml',
    'application/x-yaml',
    'application/x-www-form-urlencoded',
  ])('under %s', async (type) => {
    expect((await validate(YAML, { 'content-type': type })).body.topology).toEqual(PAIR)
  })

  test('with its numbers and booleans in quotes, and its names out of them', async () => {
    const council = (fields: string, judge: string) => `{ id: c, name: c, kind: council, ${fields},
      nodes: [{ nodeId: a, role: judge, ${judge} }, { nodeId: b, role: judge }] }`
    const clean = await validate(
      council(
        'quorum: 2, locked: false, onSplit: human, synthesisStrategy: quorum, description: "2.10"',
        'provider: human, required: true, timeoutMs: 5000, deciders: ["007"]',
      ),
    )
    const loose = await validate(
      council(
        'quorum: "2", locked: "False", onSplit: Human, synthesis-strategy: Quorum, description: 2.10',
        'provider: Human, required: yes, timeoutMs: " 5000", deciders: [007]',
      ),
    )
    expect([clean.status, loose.body]).toEqual([200, clean.body])
  })

  test.each([
    ['quorum: "1,000"', 'quorum'],
    ['quorum: ""', 'quorum'],
    ['locked: maybe', 'locked'],
    ['Kind: solo', 'Kind'],
    ['Locked: true\nLOCKED: false', 'locked'],
  ])('but %j, which has no one meaning, is refused', async (line, path) => {
    expect((await validate(`${YAML}${line}`)).body.errors).toMatchObject([{ path }])
  })

  test('with its nodes in any order, under names that objects already have', async () => {
    const topologyId = await rig.save({ ...PAIR, id: 'shape-1', nodes: PAIR.nodes.toReversed() })
    const flight = await rig.fly({ task: rig.scene().task, topologyId, seats: { no: 'lab/n' } })
    expect(flight).toMatchObject({
      verdict: 'approved',
      nodes: [{ model: 'lab/n' }, { nodeId: 'constructor', model: 'lab/m' }],
    })
  })

  test('with no edges in a solo, and as it was read back', async () => {
    const id = await rig.save({ kind: 'solo', nodes: [node('on')] })
    const { text, body } = await rig.engine.request('GET', `/v1/topologies/${id}`)
    const again = await rig.client.updateTopology(id, text)
    expect(again).toEqual({ ...body, version: 2, updatedAt: again.updatedAt })
  })
})

describe('a faulty document is refused', () => {
  test('once, with every fault, its path and its line', async () => {
    const { status, body } = await validate(`id: bad
name: Bad
kind: pipelin
name: Twice
nodes:
  - nodeId: a
    role: reveiwer
    tools: [run_jss]
  - nodeId: b
    role: worker
    prompt: "{{tsak}}"
  - nodeId: b
    role: worker
    promptTemplateKey: nowhere
edges:
  - { fromNode: a, toNode: b, payloadKey: draft }
  - { fromNode: b, toNode: a, payloadKey: draft }
  - { fromNode: a, toNode: b, payloadKey: draft }
  - { fromNod: a, toNode: c, payloadKey: draft }
quorum: 0
`)
    expect([status, body.code]).toEqual([422, 'invalid_topology'])
    const fault = (path, line, words) => ({ path, line, message: expect.stringContaining(words) })
    expect(body.errors).toEqual(
      expect.arrayContaining([
        fault('kind', 3, 'Did you mean "pipeline"?'),
        fault('name', 4, 'given twice'),
        fault('nodes[0].role', 7, 'Did you mean "reviewer"?'),
        fault('nodes[0].tools[0]', 8, 'Did you mean "run_js"?'),
        fault('nodes[1].prompt', 11, 'Did you mean "task"?'),
        fault('nodes[2].nodeId', 12, 'already the id of nodes[1]'),
        fault('nodes[2].promptTemplateKey', 14, 'Unknown template'),
        fault('edges[0]', 16, 'a → b → a'),
        fault('edges[2]', 18, 'repeats edges[0]'),
        fault('edges[3].fromNod', 19, 'Did you mean "fromNode"?'),
        fault('edges[3].toNode', 19, 'Unknown node "c"'),
        fault('quorum', 20, 'at least 1'),
      ]),
    )
  })

  test.each([
    ['solo', 'ab', ['a>b'], {}, 'A solo has one node'],
    ['pair', 'ab', [], {}, 'an edge from its maker'],
    ['pipeline', 'ab', [], {}, 'exactly one final node'],
    ['dialectic', 'ab', ['a>b'], {}, 'ends in a synthesizer'],
    ['arena', 'aj', ['a>j'], {}, 'two or more candidates'],
    ['arena', 'abjk', ['a>j', 'b>j', 'a>k'], {}, 'must see every candidate'],
    ['council', 'a', [], {}, 'two or more voters'],
    ['council', 'ab', [], { quorum: 3 }, 'more than the 2 voters'],
    ['pipeline', 'a', [], { quorum: 1 }, 'has no vote'],
  ])('for a shape that a %s cannot use: %s %j %j', async (kind, ids, arrows, more, words) => {
    const nodes = [...ids].map((id) => node(id))
    const { status, body } = await validate({
      ...PAIR,
      kind,
      nodes,
      edges: edges(...arrows),
      ...more,
    })
    expect([status, body.detail]).toEqual([422, expect.stringContaining(words)])
  })

  const bomb = Array.from({ length: 30 }, (_, at) => `k${at + 1}: &k${at + 1} [*k${at}, *k${at}]`)
  const many = Array.from({ length: 257 }, (_, at) => node(`n${at}`))
  test.each([
    ['an alias bomb', ['k0: &k0 [x]', ...bomb].join('\n'), 413, 'aliases expanded'],
    ['too many nodes', { ...PAIR, nodes: many }, 413, 'at most 256 nodes'],
    ['too many bytes', `${YAML}#${'x'.repeat(256 * 1024)}`, 413, '256 KiB'],
    ['two documents', `${YAML}---\n${YAML}`, 400, 'one topology'],
    ['a Markdown fence', `\`\`\`yaml\n${YAML}\`\`\``, 400, 'Markdown fence'],
    ['a no-break space', YAML.replace('id: ', 'id:\u00a0'), 400, 'no-break space'],
    ['a comment in JSON', `// Ours.\n${JSON.stringify(PAIR, null, 2)}`, 400, 'starts with #'],
    ['broken YAML', 'id: [', 400, 'line 1'],
    ['bytes that are not text', Buffer.from('name: T\xfcr', 'latin1'), 400, 'UTF-8'],
    ['nothing', '', 422, 'A topology is'],
    ['a file name', 'gate.yaml', 422, '--data-binary @FILE'],
  ])('for %s', async (_, document, status, words) => {
    const { body } = await validate(document)
    expect(body).toMatchObject({ status, detail: expect.stringContaining(words) })
  })
})

describe('a stored topology', () => {
  test('gets a version at each save, and its old ones stay readable', async () => {
    const created = await rig.engine.request('POST', '/v1/topologies', { body: YAML })
    expect([created.status, created.headers.get('etag')]).toEqual([201, '"1"'])
    await expect(rig.client.createTopology(YAML)).rejects.toMatchObject({ code: 'already_exists' })
    await rig.client.updateTopology('gate', { ...PAIR, name: 'Second' }, 1)
    await expect(rig.client.updateTopology('gate', PAIR, 1)).rejects.toMatchObject({ status: 412 })
    const { items } = await rig.client.topologyVersions('gate')
    const version = (number: number) =>
      rig.engine.request('GET', `/v1/topologies/gate?version=${number}`)
    expect([(await version(1)).body, (await version(3)).status]).toEqual([items[1], 404])
    expect(items.map(({ version, name }) => [version, name])).toEqual([
      [2, 'Second'],
      [1, PAIR.name],
    ])
  })

  test('is saved by just one of two editors who race', async () => {
    const id = await rig.save({ nodes: [node('a')] })
    const saves = await Promise.allSettled(
      ['One', 'Two'].map((name) => rig.client.updateTopology(id, { ...PAIR, id, name }, 1)),
    )
    expect(saves.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected'])
  })

  test('flies as last saved, from the very next launch, until it is archived', async () => {
    const topologyId = await rig.save({ nodes: [node('old')] })
    const { task } = rig.scene(({ model }) => model)
    expect((await rig.fly({ task, topologyId })).output).toBe('old')
    const edited = { id: topologyId, name: 'New', kind: 'solo', nodes: [node('new')] }
    await rig.client.updateTopology(topologyId, edited)
    expect(await rig.fly({ task, topologyId })).toMatchObject({ output: 'new', topologyVersion: 2 })
    await rig.client.archiveTopology(topologyId)
    await expect(rig.fly({ task, topologyId })).rejects.toMatchObject({ code: 'unknown_topology' })
    expect(await rig.client.topology(topologyId)).toMatchObject({ archived: true })
    const listed = async (query) => (await rig.client.topologies(query)).items.map(({ id }) => id)
    expect(await listed({})).not.toContain(topologyId)
    expect(await listed({ archived: true })).toContain(topologyId)
  })

  test('may share its id with that of another tenant', async () => {
    const topologyId = await rig.save({ nodes: [node('ours')] })
    const { client } = await rig.engine.key('admin', 'them', 'other')
    await client.createTopology({
      id: topologyId,
      name: 'X',
      kind: 'solo',
      nodes: [node('theirs')],
    })
    const { task } = rig.scene(({ model }) => model)
    expect((await rig.fly({ task, topologyId })).output).toBe('ours')
    expect((await client.launch({ task, topologyId }, { wait: 50 })).output).toBe('theirs')
  })

  test("cannot take or change a preset's id", async () => {
    const copy = { ...PAIR, id: 'pair-v1' }
    const reserved = { status: 409, code: 'reserved_id' }
    await expect(rig.client.createTopology(copy)).rejects.toMatchObject(reserved)
    await expect(rig.client.updateTopology('pair-v1', copy)).rejects.toMatchObject(reserved)
    await expect(rig.client.archiveTopology('pair-v1')).rejects.toMatchObject(reserved)
  })

  test('is listed once, however the pages fall', async () => {
    const paged: string[] = []
    for (let cursor: string | null | undefined; cursor !== null; ) {
      const page = await rig.client.topologies({ limit: 3, cursor })
      paged.push(...page.items.map(({ id }) => id))
      cursor = page.nextCursor
    }
    expect(paged).toEqual((await rig.client.topologies()).items.map(({ id }) => id))
  })
})
