import fc from 'fast-check'
import { expect, test } from 'vitest'
import { NO_USAGE } from '../../src/contract/usage.ts'
import { slack } from '../../src/notices/slack.ts'

const PIECES = [...'<>&|@#!*_`[]():./\n\r\u2028\u202e a😀', 'here', 'https://', 'x.test', '&lt;']
const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 300, size: 'max' }),
  fc.constant('&'.repeat(300)),
)
const wait = fc.record({
  nodeId: fc.option(text),
  deciders: fc.option(fc.array(text, { minLength: 1 })),
})
const flight = fc.record({
  status: fc.constantFrom('waiting', 'landed', 'failed', 'cancelled'),
  topologyId: text,
  task: text,
  squad: text,
  error: fc.record({ code: text }),
  waits: fc.array(wait, { minLength: 1 }),
})

test("whatever a flight holds, its notice has our one link, no mention, and fits Slack's block", () => {
  const context = { publicUrl: 'https://flights.example.test', redact: String }
  fc.assert(
    fc.property(flight, (given) => {
      const notice = { type: 'flight.ended', flight: { ...given, id: 'fl_1', usage: NO_USAGE } }
      const { text: posted } = slack.body(notice, context)
      const [, label, news, task] =
        /^<https:\/\/flights\.example\.test\/#\/flights\/fl_1\|([^>]*)>(.*)\n> (.*)$/.exec(posted)
      for (const part of [label, news, task])
        expect(part).not.toMatch(/[<>\u202e]|&(?!amp;|lt;|gt;)|[@#]\w|:\/\/|\w\.\w|\]\(/)
      expect(posted.length).toBeLessThanOrEqual(3000)
    }),
    { seed: 1, numRuns: 500 },
  )
})
