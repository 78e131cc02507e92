import * as z from 'zod'
import { boundedText } from '../contract/fields.ts'
import { formatBytes } from '../contract/limits.ts'
import { defineTool, type UnnamedTool } from './define.ts'
import { JS } from './limits.ts'

export function runJs(): UnnamedTool {
  return defineTool({
    description:
      'Runs a JavaScript script and returns what it gave console.log, then the value of its last ' +
      'expression. Top-level await works. There is no network, file, timer or import, and nothing ' +
      `is kept between calls. It has about a second of work and ${formatBytes(JS.memoryBytes)}.`,
    args: z.strictObject({ code: boundedText('The code', JS.codeBytes) }),
    async run({ code }, signal) {
      const { evaluate } = await import('./js/evaluate.ts')
      // A run holds the isolate, so each gets a task of its own and other work goes in between.
      await scheduler.wait(0)
      signal.throwIfAborted()
      return evaluate(code)
    },
  })
}
