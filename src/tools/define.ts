import * as z from 'zod'
import type { ToolResult } from '../contract/node.ts'
import type { Tool } from '../engine/toolbox.ts'

interface Definition<Args extends z.ZodObject> {
  description: string
  args: Args
  run(args: z.output<Args>, signal: AbortSignal): Promise<ToolResult>
}

/** A tool before the table gives it its name. */
export type UnnamedTool = Omit<Tool, 'name'>

/** One schema both tells the model what to send and checks what it sent. */
export function defineTool<Args extends z.ZodObject>(definition: Definition<Args>): UnnamedTool {
  const { $schema: _, ...parameters } = z.toJSONSchema(definition.args, { io: 'input' })
  return {
    description: definition.description,
    parameters,
    async run(args, signal): Promise<ToolResult> {
      const parsed = definition.args.safeParse(args)
      if (!parsed.success) throw new Error(`Bad arguments:\n${z.prettifyError(parsed.error)}`)
      signal.throwIfAborted()
      return definition.run(parsed.data, signal)
    },
  }
}
