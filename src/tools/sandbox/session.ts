import type { ToolResult } from '../../contract/node.ts'
import { LEASE_MS, type Sandbox } from './object.ts'
import type { Command } from './process.ts'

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
  // The next beat makes up for one that fails, and the object's alarm for a close that fails.
  const renew = (): Promise<unknown> => Promise.allSettled([object().renew()])
  const heartbeat = setInterval(renew, LEASE_MS / 5)
  // After a restart of the flight's object, some of the lease is already spent.
  let queue = renew()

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
      clearInterval(heartbeat)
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
