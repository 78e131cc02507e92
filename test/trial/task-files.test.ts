import { stringify } from 'csv-stringify/sync'
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { parseTasks } from '../../src/client/trial-tasks.ts'

const TASKS = [
  { id: '007', task: 'Add 1, 2; then say "ok".\nNo more.', expected: '1.50' },
  { id: 'b', task: 'Größe?' },
]
const CSV = 'id,task,expected\n007,"Add 1, 2; then say ""ok"".\nNo more.",1.50\nb,Größe?,\n'
const delimited = (mark) => CSV.replace(/,(?! 2)/g, mark)
const TASK = JSON.stringify(TASKS[0].task)
const JSONL = `{"id": "007", "task": ${TASK}, "expected": 1.50}\n{"id": "b", "task": "Größe?"}\n`
const YAML = `- id: 007\n  task: ${TASK}\n  expected: 1.50\n- { id: b, task: Größe?, expected: }\n`

describe('the same tasks come from', () => {
  it.each([
    ['CSV', 't.csv', CSV],
    ['CRLF', 't.csv', CSV.replaceAll('\n', '\r\n')],
    ['CR', 't.csv', CSV.replaceAll('\n', '\r')],
    ['semicolons', 't.csv', delimited(';')],
    ['tabs', 't.txt', delimited('\t')],
    ['spaces after commas', 't.csv', delimited(', ')],
    ['a stated delimiter', 't.csv', `sep=^\n${delimited('^')}`],
    ['titles and blank rows', 't.csv', `Our "tasks,,\n,,\n${CSV.replace('\nb', '\n\n,,\nb')},,\n`],
    ['other headings', 't.csv', CSV.replace('id,task,expected', 'ID,"Question",Expected Answer')],
    ['a short row', 't.csv', CSV.replace('?,\n', '?')],
    ['empty columns', 't.csv', CSV.replace('expected', 'expected,,').replace('50', '50,,')],
    ['a repeated header', 't.csv', CSV.replace('\nb', '\nid,task,expected\nb')],
    ['guarded zeros', 't.csv', CSV.replace('007', '="007"')],
    ['a code block', 't.csv', `\`\`\`csv\n${CSV}\`\`\`\n`],
    ['JSON Lines', 't.jsonl', JSONL],
    ['JSON Lines with blank lines and commas', 't.json', `\n${JSONL.replace('}\n', '},\n\n')}`],
    ['JSON', 't.json', JSON.stringify(TASKS, null, '\t')],
    ['JSON on one line', 't.json', JSON.stringify({ tasks: TASKS })],
    ['YAML', 't.yaml', YAML],
    ['YAML under a key', 't.yml', `---\nTasks:\n${YAML}---\n`],
    ['piped CSV', '-', CSV],
    ['piped JSON Lines', '-', JSONL],
    ['piped YAML', '-', `# Ours\n${YAML}`],
  ])('%s', (_, name, text) => {
    expect(parseTasks(name, text)).toEqual({ tasks: TASKS, warnings: [] })
  })
})

it.each([
  ['t.csv', 'Task\nOne, two; three\n"Four, five"\n', ['One, two; three', 'Four, five']],
  ['t.csv', 'task,id\nA 12" ruler,1\n"Hi" in French,2\n', ['A 12" ruler', '"Hi" in French']],
  ['t.csv', 'Task\n\ntask,expected\nFirst,1\n', ['First']],
  ['t.csv', 'task   ,id\n"A, b" ,1\n"""C"" ",2\n', ['A, b', '"C"']],
  ['t.md', '| task | id |\n|:---|---:|\n| First | 1 |\n', ['First']],
  ['t.tsv', 'id\ttask\n\tFirst\n', ['First']],
  ['t.yaml', '- First # a note\n- 1.0\n', ['First', '1.0']],
  ['t.yaml', 'task: First\n---\ntask: 2\n', ['First', '2']],
])('reads %s of %j', (name, text, tasks) => {
  expect(parseTasks(name, text).tasks.map(({ task }) => task)).toEqual(tasks)
})

it('keeps values that a schema could give, and every digit of a long number', () => {
  const values = ['0', 'false', '{"a": [1.0]}', '12345678901234567890', '1e3']
  const text = values.map((value) => `{"task": "t", "expected": ${value}}`).join('\n')
  const expected = parseTasks('t.jsonl', text).tasks.map((task) => task.expected)
  expect(expected).toEqual([0, false, { a: [1] }, '12345678901234567890', '1e3'])
})

it('keeps a merged value as it was typed', () => {
  const { tasks } = parseTasks('t.yaml', '- &a { task: A, expected: 007 }\n- { <<: *a, task: B }\n')
  expect(tasks[1]).toEqual({ task: 'B', expected: '007' })
})

it('warns of columns that it leaves unread, and of repeated tasks', () => {
  expect(parseTasks('t.csv', ',task,input,Notes\n0,A,x,\n1,A,y,z\n').warnings).toEqual([
    'Not used, and seen by no model: ["input","Notes"].',
    expect.stringContaining('Only 1 of the 2 tasks differ'),
  ])
})

it.each([
  ['t.csv', '', 'No column is named "task"'],
  ['t.csv', 'What is 1 + 1?,2\n', 'line 1: No column is named "task"'],
  ['t.csv', 'task,expected\n', 'no task in it'],
  ['t.csv', 'Title\nid,task\na,"x\ny"\n\na,z\n', 'line 6: Line 3 has the id "a" too'],
  ['t.csv', 'task,expected\nAdd 1, 2,3\n', 'line 2: This row is longer than the header'],
  ['t.csv', 'task,expected\nA,1\n"B,2\nC,3\n', 'line 3: A quote opens'],
  ['t.csv', 'task,expected\n"B,2\n"C",3\n', 'line 2: A quote opens'],
  ['t.csv', 'task,expected\n,2\n', 'line 2, task: The task cannot be blank'],
  ['t.csv', 'task,expcted\nA,1\nB,2\n', /^line 2: Is "expcted" meant as "expected"\?$/],
  ['t.csv', 'prompt,question\nA,B\n', 'could both be the task'],
  ['t.csv', 'task,sources\nA,a.md\n', 'Only `flight trial` can read "a.md"'],
  ['t.csv', `task\n${'A\n'.repeat(1001)}`, 'It has 1,001 tasks'],
  ['t.jsonl', '{"task": "A"}\n{"task": "B\n', 'line 2: Each line must be one JSON object'],
  ['t.jsonl', '{"task": "A"}\n{"task": "B", "task": "C"}\n', 'line 2: Map keys must be unique'],
  ['t.yaml', '- task: A\n- task: Fix issue #12\n', 'line 2: A # after a space'],
  ['t.yaml', '- { task: A, expected: 1,001 }\n', 'line 1: A comma inside { }'],
  ['t.yaml', 'name: Ours\nbudgetUsd: 1\ntasks: [A]\n', 'line 2: "budgetUsd" is not read'],
  ['t.yaml', 'expected: 1\ntasks: [A]\n', 'line 1: "expected" is not read'],
  ['t.yaml', 'First\nSecond\n', 'Start each task with "- "'],
  ['t.yaml', '```yaml\n- A\n', 'Markdown fence'],
])('refuses %s of %j', (name, text, message) => {
  expect(() => parseTasks(name, text)).toThrow(message)
})

it('reads back whatever a spreadsheet would write', () => {
  const unit = fc.constantFrom(...'ab0., ;\t"\n|é#')
  const cell = fc.string({ unit }).filter((text) => /[ab]/.test(text) && text === text.trim())
  const tasks = fc.array(fc.record({ task: cell, expected: cell }), { minLength: 1 })
  fc.assert(
    fc.property(tasks, fc.constantFrom(',', ';', '\t'), (written, delimiter) => {
      const text = stringify(written, { header: true, delimiter })
      expect(parseTasks('t.csv', text).tasks).toEqual(written)
    }),
    { seed: 1, numRuns: 500 },
  )
})
