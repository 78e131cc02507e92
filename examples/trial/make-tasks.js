// Prints sums and products as a trial's tasks: node make-tasks.js [COUNT] [SEED] > tasks.csv
import { createHash } from 'node:crypto'

const [count = '100', seed = '1'] = process.argv.slice(2)
if (!/^\d+$/.test(count) || Number(count) > 500) throw new Error('Give a count of up to 500.')

let draws = 0
function between(least, most) {
  const hash = createHash('sha256').update(`${seed} ${draws++}`).digest()
  return least + (hash.readUInt32BE() % (most - least + 1))
}

function sum() {
  const [a, b] = [between(11, 99), between(11, 99)]
  return [`${a} + ${b}`, a + b]
}

function product() {
  const [a, b] = [between(12, 49), between(3, 9)]
  return [`${a} * ${b}`, a * b]
}

// A question that is drawn twice is kept once.
const answers = new Map()
while (answers.size < Number(count)) answers.set(...(answers.size % 2 ? product() : sum()))

console.log('id,task,expected')
for (const [at, [question, answer]] of [...answers].entries())
  console.log(`t${at + 1},What is ${question}? Answer in one short sentence.,${answer}`)
