import * as z from 'zod'
import { boundedList, Id } from './fields.ts'
import { LIMITS } from './limits.ts'
import { Tag } from './tags.ts'
import { Binding, TemplateText } from './terms.ts'

export const Priority = z.enum(['P0', 'P1', 'P2', 'P3'])

/** A priority as a request may write it, such as `p0`. */
export const PriorityTag = z.preprocess(
  (value: z.input<typeof Priority>) =>
    typeof value === 'string' ? value.trim().toUpperCase() : value,
  Priority,
)

/** What a flight is filed under, and what routes match on. */
export const Tags = z.strictObject({
  squad: Tag.nullish(),
  project: Tag.nullish(),
  priority: PriorityTag.nullish(),
  label: Tag.nullish(),
})
export type Tags = z.infer<typeof Tags>

export const Route = Tags.extend({ topologyId: Id }).meta({ id: 'Route' })
export type Route = z.infer<typeof Route>

export const Routes = z
  .strictObject({
    items: boundedList('routes', Route, LIMITS.routes),
    nextCursor: z.null().optional(),
  })
  .meta({ id: 'Routes' })
export type Routes = z.infer<typeof Routes>

export const TemplateRequest = z.strictObject({ key: Id.optional(), text: TemplateText })

export const Template = z.object({ key: z.string(), text: z.string() }).meta({ id: 'Template' })
export type Template = z.infer<typeof Template>

export const Seat = z.object({ name: z.string(), ...Binding.shape }).meta({ id: 'Seat' })
export type Seat = z.infer<typeof Seat>
