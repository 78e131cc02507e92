import type { ToolResult } from '../../contract/node.ts'
import type { Sandbox } from './object.ts'
import type { Command } from './process.ts'

const BEATS_PER_LEASE = 5
const RETRY_MS = 10_000

/** A node's hold on its container, from the flight's side. */
export interface SandboxSession {
  /** Commands run in the order asked, so that one turn can write a file and then run it. */
  run(command: Command, signal: AbortSignal): Promise<ToolResult>
  close(): Promise<void>
}

export function openSandbox(
  namespace: DurableObjectNamespace<Sandbox> | undefined,
  flightId: string,
  nodeId: string,
): SandboxSession {
  if (!namespace) throw new Error('This deployment has no sandbox. See docs/tools.md.')
  // A stub stays broken once its object has restarted, so each call takes a new one.
  const object = (): DurableObjectStub<Sandbox> => namespace.getByName(`${flightId}/${nodeId}`)
  let closed = false
  let heartbeat: ReturnType<typeof setTimeout> | null = null
  const beat = async (): Promise<void> => {
    const leaseMs = await object()
      .renew()
      .catch(() => null)
    if (!closed) heartbeat = setTimeout(beat, leaseMs ? leaseMs / BEATS_PER_LEASE : RETRY_MS)
  }
  // At once, because after a restart of the flight's object some of the lease is already spent.
  let queue: Promise<unknown> = beat()

  return {
    async run(command, signal): Promise<ToolResult> {
      const turn = queue.then(() => {
        signal.throwIfAborted()
        return object().run(command)
      })
      queue = Promise.allSettled([turn])
      const { output, failure } = await unlessAborted(turn, signal)
      if (failure) return { output: `${output.trimEnd()}\n[${failure}]`.trimStart(), isError: true }
      return { output: output || '(no output)', isError: false }
    },
    async close(): Promise<void> {
      closed = true
      if (heartbeat !== null) clearTimeout(heartbeat)
      // The object's own alarm makes up for a close that fails.
      await Promise.allSettled([object().close()])
    },
  }
}

/** A call to an object cannot be aborted. Closing the session is what stops the command. */
function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    signal.addEventListener('abort', abort)
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}
