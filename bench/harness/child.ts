import { fork } from 'node:child_process'

/** A module running in a process of its own, so that its heap and JIT are its own too. */
export interface Child<Greeting, Question, Answer> {
  greeting: Greeting
  pid: number
  /** One question at a time. */
  ask(question: Question): Promise<Answer>
  /** `kill -9`. Resolves once it has gone. */
  stop(): Promise<unknown>
}

export async function startChild<Greeting, Question, Answer>(
  module: URL,
  args: string[] = [],
): Promise<Child<Greeting, Question, Answer>> {
  // Standard output is kept for the tables, so a child's goes to standard error.
  const child = fork(module, args, { stdio: ['ignore', 2, 2, 'ipc'] })
  const exited = new Promise((resolve) => child.once('exit', resolve))
  const next = <T>(): Promise<T> =>
    new Promise((resolve, reject) => {
      const died = (): void => reject(new Error(`${module.pathname} ${args[0] ?? ''} exited`))
      child.once('exit', died)
      child.once('message', (message) => {
        child.off('exit', died)
        resolve(message as T)
      })
    })
  return {
    pid: child.pid as number,
    greeting: await next<Greeting>(),
    ask(question) {
      child.send({ question })
      return next<Answer>()
    },
    stop() {
      child.kill('SIGKILL')
      return exited
    },
  }
}

/** The child's half of `startChild`. An error ends the process, which fails the question. */
export function answerParent<Question>(
  greeting: string,
  answer: (question: Question) => object | Promise<object>,
): void {
  process.on('message', async ({ question }: { question: Question }) => {
    process.send?.(await answer(question))
  })
  process.on('disconnect', () => process.exit())
  process.send?.(greeting)
}
