import pidtree from 'pidtree'
import { FlightClient } from '../../src/client/index.ts'
import { Shell, untilGone } from '../support/cli.ts'
import { ADMIN_KEY, newReceiptKey } from '../support/engine.ts'

/** The real `flight serve`, which can be killed and started again on the same port and folder. */
export async function startServer(variables: Record<string, string>) {
  const shell = new Shell({ ADMIN_KEY, RECEIPT_KEY: newReceiptKey(), ...variables })
  let serving = await shell.serve()
  const { url, dir } = serving

  async function kill() {
    const pids = await pidtree(serving.child.pid, { root: true })
    for (const pid of pids.reverse()) {
      try {
        process.kill(pid, 'SIGKILL')
      } catch {
        // The server's own guard got there first.
      }
    }
    await untilGone(pids)
  }

  return {
    dir,
    client: new FlightClient({ url, key: ADMIN_KEY }),
    kill,
    async revive() {
      serving = await shell.serve(['--port', new URL(url).port])
    },
    close: () => shell.close(),
  }
}
