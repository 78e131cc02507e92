import { plural } from '../../client/amounts.ts'
import type { Rule } from '../../contract/rule.ts'

/** What carries a vote, as the engine counts it. A description may still speak of an older one. */
export function describeQuorum(rule: Rule): string | undefined {
  if (rule.type !== 'vote') return undefined
  return `${rule.quorum} of ${plural(rule.voters.length, 'voter')} must approve`
}
