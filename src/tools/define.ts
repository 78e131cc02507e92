import * as z from 'zod'
import type { ToolResult } from '../contract/node.ts'
import { check, formatPath } from '../contract/parse.ts'
import type { Tool } from '../engine/toolbox.ts'

interface Definition<Args extends z.ZodObject> {
  description: string
  args: Args
  run(args: z.output<Args>, signal: AbortSignal): Promise<ToolResult>
}

/** A tool before the table gives it its name. */
export type UnnamedTool = Omit<Tool, 'name'>

export function checkArguments<S extends z.ZodType>(schema: S, args: unknown): z.output<S> {
  const { value, issues } = check(schema, args)
  if (!issues) return value as z.output<S>
  const faults = issues.map(({ path, message }) => `${formatPath(path) || 'arguments'}: ${message}`)
  throw new Error(`Bad arguments.\n${faults.join('\n')}`)
}

/** One schema both tells the model what to send and checks what it sent. */
export function defineTool<Args extends z.ZodObject>(definition: Definition<Args>): UnnamedTool {
  const { $schema: _, ...parameters } = z.toJSONSchema(definition.args, { io: 'input' })
  return {
    description: definition.description,
    parameters,
    async run(args, signal): Promise<ToolResult> {
      const checked = checkArguments(definition.args, args)
      signal.throwIfAborted()
      return definition.run(checked, signal)
    },
  }
}
