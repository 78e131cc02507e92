import type { Command } from 'commander'
import { FlightClient } from '../../client/client.ts'
import type { Me } from '../../contract/keys.ts'
import { authenticate } from '../connect.ts'
import { dataFolder } from '../local/folder.ts'
import { wholeNumber } from '../options.ts'
import { answer, table } from '../terminal/print.ts'
import { shellWord } from '../terminal/text.ts'

const EXAMPLE = { topologyId: 'pair-v1', task: 'Write a regular expression for ISO dates.' }

function modelLine({ simulated, defaultModel }: Me): string {
  if (simulated) {
    return `${defaultModel}, a simulator. For a real model, set a provider's key, such as OPENAI_API_KEY.`
  }
  return defaultModel
    ? `${defaultModel}. DEFAULT_MODEL chooses another.`
    : 'none by default. Set DEFAULT_MODEL to provider/model, or name one in each request.'
}

function curlLine(url: string, keyFile: string): string {
  return [
    `curl -sS '${url}/v1/flights?wait=300'`,
    `-H "Authorization: Bearer $(cat ${shellWord(keyFile)})"`,
    `-H 'Content-Type: application/json'`,
    `-d '${JSON.stringify(EXAMPLE)}'`,
  ].join(' ')
}

async function signInAddress(client: FlightClient, url: string): Promise<string> {
  return `${url}/#ticket=${(await client.createTicket()).ticket}`
}

async function serve(options: { port: number; verbose?: boolean }): Promise<void> {
  const dir = dataFolder()
  const local = await import('../local/server.ts')
  const { url, keyFile, me, client } = await local.serve({ ...options, dir })
  const signIn = await signInAddress(client, url)
  const curl = curlLine(url, keyFile)
  const { defaultModel: model, simulated } = me
  const facts = [
    ['Serving', url],
    ['Model', modelLine(me)],
    ['Data', dir],
    ['Console', signIn],
    ['', 'That address signs you in once. `flight console` prints another.'],
  ]
  answer(
    { url, console: signIn, dir, keyFile, model, simulated, curl },
    () => `${table(facts)}\n\nLand a flight from another terminal:\n\n${curl}\n`,
  )
}

export function addServe(program: Command): void {
  program
    .command('serve')
    .description('run the engine on this machine')
    .option('--port <port>', 'the loopback port; 0 takes a free one', wholeNumber(0, 65_535), 8787)
    .option('--verbose', "print all of the worker's log, and not only its errors")
    .action(serve)
  program
    .command('console')
    .description('print an address that signs a browser in to the console, once')
    .action(async () => {
      const connection = await authenticate()
      const url = await signInAddress(new FlightClient(connection), connection.url)
      answer({ url }, () => url)
    })
}
