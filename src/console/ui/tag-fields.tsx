import type { VNode } from 'preact'
import { Priority, type Tags } from '../../contract/settings.ts'
import { given } from '../format.ts'
import { type Bound, SelectField, TextField } from './form.tsx'

interface Props {
  bind(name: keyof Tags): Bound
  /** What a blank one means. */
  blank: string
}

/** The four tags that a flight carries, a route matches and a list is filtered by. */
export function TagFields({ bind, blank }: Props): VNode {
  return (
    <>
      <TextField label="Squad" placeholder={blank} {...bind('squad')} />
      <TextField label="Project" placeholder={blank} {...bind('project')} />
      <SelectField
        label="Priority"
        blank={blank}
        options={Priority.options}
        {...bind('priority')}
      />
      <TextField label="Label" placeholder={blank} {...bind('label')} />
    </>
  )
}

/** What was typed into them, without the blanks. */
export function tagsOf(typed: { [Name in keyof Tags]?: string | null }): Tags {
  return {
    squad: given(typed.squad),
    project: given(typed.project),
    priority: given(typed.priority) as Tags['priority'],
    label: given(typed.label),
  }
}
