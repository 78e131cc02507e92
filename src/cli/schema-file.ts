import { parseSchema } from '../client/schema-text.ts'
import { LIMITS } from '../contract/limits.ts'
import { Problem } from '../contract/problem.ts'
import { CliError } from './errors.ts'
import { readText } from './input.ts'

/** Reads a JSON Schema from a JSON or YAML file, and refuses one that the engine would. */
export async function readSchema(file: string): Promise<Record<string, unknown>> {
  // The limit is on the schema's JSON, and indentation can make a file several times that.
  const text = await readText(file, 'a schema file', 8 * LIMITS.schemaBytes)
  try {
    return parseSchema(text)
  } catch (error) {
    if (!(error instanceof Problem)) throw error
    throw new CliError('invalid_schema', `${file} has faults:`, error.errors)
  }
}
