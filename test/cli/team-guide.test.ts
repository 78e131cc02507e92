import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { afterAll, expect, test } from 'vitest'
import { Shell } from '../support/cli.ts'
import { listen } from '../support/listen.ts'
import { startProvider } from '../support/provider.ts'

const guide = readFileSync('docs/guides/team.md', 'utf8')
const blocks = (language: string) =>
  Array.from(guide.matchAll(/^```(\w+)\n(.*?)^```$/gms)).flatMap(([, own, text]) =>
    own === language ? text : [],
  )

const provider = await startProvider()
const posts: string[] = []
const chat = await listen(async (request, response) => {
  posts.push(((await json(request)) as { text: string }).text)
  response.end('ok')
})
const shell = new Shell()
afterAll(async () => {
  await shell.close()
  provider.stop()
  chat.stop()
})

test('every command of the guide works, against a mock provider and a mock chat', async () => {
  const openai = {
    api: 'openai',
    baseUrl: `${provider.url}/v1`,
    prices: { '*': { input: 1, output: 2 } },
  }
  await shell.serve([], {
    PROVIDERS: JSON.stringify({ openai }),
    DEFAULT_MODEL: 'openai/m',
    ALLOWED_HOSTS: chat.host,
  })
  shell.write('slack-url.txt', `${chat.url}/services/T1/B1/token\n`)
  shell.write('.gitconfig', '[user]\nname = Operator\nemail = operator@example.test\n')
  chmodSync(
    join(shell.home, shell.write('flight', '#!/bin/sh\nexec "$NODE" "$MAIN" "$@"\n')),
    0o700,
  )
  const [_serve, ...steps] = blocks('sh')
  const extra = ['flight topology pull flights/topologies', 'git -C flights diff --exit-code']
  const { exitCode, stdout, stderr } = await shell.sh(
    ['set -e; PATH=$HOME:$PATH', ...steps, ...extra].join('\n'),
  )
  expect(exitCode, stderr).toBe(0)
  expect(stdout).toMatch(/^Ship it$/m)
  expect(stdout).toMatch(/^data .*data-ci /m)
  expect(stdout).toMatch(/^web .*web-ci /m)
  expect((await shell.json(['topology', 'versions', 'release-gate'])).items).toHaveLength(1)
  const asShown = (text: string) => `${text.replace(/<[^|]+\|(.*?)>|\u200b/g, '$1')}\n`
  expect(posts.slice(1).map(asShown)).toEqual(blocks('text'))
})
