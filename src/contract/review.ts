import * as z from 'zod'

/** The gravest first. */
export const Severity = z.enum(['high', 'medium', 'low'])
export type Severity = z.infer<typeof Severity>

export const Finding = z.object({
  file: z.string(),
  line: z.int(),
  severity: Severity,
  finding: z.string(),
  code: z.string().nullable().default(null),
  reviewers: z.array(z.string()).default([]),
  also: z.array(z.string()).default([]),
})
export type Finding = z.infer<typeof Finding>

/** The `data` of `review-v1`. A topology that stands in for it needs only `findings`. */
export const ReviewData = z.object({
  findings: z.array(Finding),
  setApart: z.array(Finding).default([]),
})
export type ReviewData = z.infer<typeof ReviewData>
