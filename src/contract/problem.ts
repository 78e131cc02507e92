import * as z from 'zod'

/** Every `code` that the API can answer with, and its HTTP status. */
export const PROBLEM_STATUS = {
  malformed: 400,
  unauthorized: 401,
  cap_reached: 402,
  forbidden: 403,
  model_not_allowed: 403,
  not_a_decider: 403,
  not_found: 404,
  unknown_topology: 404,
  method_not_allowed: 405,
  already_exists: 409,
  reserved_id: 409,
  edit_conflict: 409,
  in_use: 409,
  flight_unfinished: 409,
  flight_ended: 409,
  trial_unfinished: 409,
  trial_ended: 409,
  not_adoptable: 409,
  not_waiting: 409,
  already_decided: 409,
  stale_lease: 409,
  version_mismatch: 412,
  too_large: 413,
  invalid: 422,
  invalid_topology: 422,
  missing_seat: 422,
  unknown_seat: 422,
  human_seat: 422,
  locked: 422,
  unknown_provider: 422,
  unknown_template: 422,
  simulator_mixed: 422,
  tool_unavailable: 422,
  target_unavailable: 422,
  unpriced_model: 422,
  budget_too_small: 422,
  prompt_too_large: 422,
  host_not_allowed: 422,
  idempotency_mismatch: 422,
  nothing_to_rerun: 422,
  rate_limited: 429,
  internal: 500,
  not_configured: 503,
  unavailable: 503,
  at_capacity: 503,
  storage_full: 503,
} as const

export type ProblemCode = keyof typeof PROBLEM_STATUS

export const Fault = z
  .object({
    path: z.string().describe('Where it is, such as `nodes[1].role`; empty for the whole input.'),
    message: z.string(),
    line: z.int().optional().describe('Its line, in a topology document.'),
    file: z.string().optional().describe('Its file, where several were sent.'),
  })
  .meta({ id: 'Fault' })
export type Fault = z.infer<typeof Fault>

export const ProblemBody = z
  .object({
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(PROBLEM_STATUS) as [ProblemCode]),
    detail: z.string(),
    errors: z.array(Fault).optional(),
  })
  .meta({ id: 'Problem' })
export type ProblemBody = z.infer<typeof ProblemBody>

/** A refusal, as the service throws it, the API sends it and the client throws it again. */
export class Problem extends Error {
  override readonly name: string = 'Problem'

  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly errors: Fault[] = [],
    readonly retryAfterSeconds?: number,
  ) {
    super(detail)
  }

  /** One problem for a list of faults, whose detail is the first of them. */
  static of(code: ProblemCode, faults: Fault[]): Problem {
    const more = faults.length > 1 ? ` (and ${faults.length - 1} more)` : ''
    return new Problem(code, `${faults.slice(0, 1).map(describeFault)}${more}`, faults)
  }

  get status(): number {
    return PROBLEM_STATUS[this.code]
  }

  toJSON(): ProblemBody {
    return {
      title: this.code.replaceAll('_', ' '),
      status: this.status,
      code: this.code,
      detail: this.message,
      ...(this.errors.length > 0 && { errors: this.errors }),
    }
  }
}

export function describeFault({ path, message, line, file }: Fault): string {
  const where = [file, line && `line ${line}`, path].filter(Boolean).join(', ')
  return where ? `${where}: ${message}` : message
}
