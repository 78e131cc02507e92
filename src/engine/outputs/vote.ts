import { VoteData } from '../../contract/outputs.ts'
import type { OutputContract } from './contract.ts'

export function ballotText({ vote, reason }: VoteData): string {
  return `${vote === 'approve' ? 'Approve' : 'Reject'}. ${reason}`.trim()
}

export const vote: OutputContract<VoteData> = {
  shape: VoteData,
  ask: () =>
    '{"reason": "…", "vote": "approve" or "reject"}. Write the reason first, and let the vote follow from it.',
  accept: (data) => ({ output: ballotText(data), data }),
}
