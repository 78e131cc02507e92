import { check, refusal } from '../contract/parse.ts'
import { pasteFaults } from '../contract/paste-faults.ts'
import { type Fault, Problem } from '../contract/problem.ts'
import { UserSchema } from '../contract/topology.ts'
import { readYaml } from './yaml-file.ts'

/** A JSON Schema from JSON or YAML. For one that the engine would refuse, it throws a `Problem`. */
export function parseSchema(text: string): Record<string, unknown> {
  const refuse = (faults: Fault[]): Problem =>
    Problem.of('invalid', [...pasteFaults(text), ...faults])
  const { documents, faults } = readYaml(text)
  if (faults.length > 0) throw refuse(faults)
  if (documents.length !== 1) throw refuse([{ path: '', message: 'A file holds one schema.' }])
  const { value, issues } = check(UserSchema, documents[0]?.value)
  if (issues) throw refuse(refusal('invalid', issues).errors)
  return value
}
