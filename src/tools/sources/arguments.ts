import type * as z from 'zod'
import type { ToolResult } from '../../contract/node.ts'
import { isJsonObject } from '../../util/json-object.ts'
import { defineTool, type UnnamedTool } from '../define.ts'

/** What the file tools that models were trained on call each argument, without case or `_`. */
const OTHER_NAMES: Record<string, string> = {
  path: 'id source sourceid name file filename filepath folder dir directory prefix glob include pattern',
  query: 'q pattern regex text search searchterm searchquery term terms keyword keywords',
  start: 'startline fromline from line linenumber linestart firstline offset',
  end: 'endline toline to lineend lastline',
  offset: 'skip start cursor',
  column: 'col',
}

const plain = (name: string): string => name.toLowerCase().replace(/[_-]/g, '')

/** Takes each argument under any of its names, and says which were left over. */
function renamed(given: object, names: string[]): { args: object; unknown: string[] } {
  const args: Record<string, unknown> = {}
  const unknown: string[] = []
  for (const [key, value] of Object.entries(given)) {
    if (value === null || value === '') continue
    const word = plain(key)
    const name = names.includes(word)
      ? word
      : names.find((own) => !(own in given) && OTHER_NAMES[own]?.split(' ').includes(word))
    if (!name || name in args) unknown.push(key)
    else if (name === 'query') args[name] = [value].flat().join('|')
    else args[name] = Array.isArray(value) && value.length === 1 ? value[0] : value
  }
  return { args, unknown }
}

/** A tool that only reads, so that a guess at what was meant costs less than a turn spent on a refusal. */
export function defineReader<Args extends z.ZodObject>(
  description: string,
  args: Args,
  read: (args: z.output<Args>, signal: AbortSignal) => string | Promise<string>,
): UnnamedTool {
  const names = Object.keys(args.shape)
  const tool = defineTool({
    description,
    args,
    run: async (checked, signal) => ({ output: await read(checked, signal), isError: false }),
  })
  return {
    ...tool,
    async run(given, signal): Promise<ToolResult> {
      const bare = { [names[0] as string]: given }
      const { args, unknown } = renamed(isJsonObject(given) ? given : bare, names)
      const result = await tool.run(args, signal)
      if (unknown.length === 0) return result
      const ignored = JSON.stringify(unknown).slice(0, 200)
      const note = `[Ignored: ${ignored}. This tool takes ${names.join(', ')}.]`
      return { ...result, output: `${result.output}\n${note}` }
    },
  }
}
