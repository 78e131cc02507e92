import type { VNode } from 'preact'
import { usd } from '../../client/amounts.ts'
import { type Bound, TextField } from './form.tsx'

interface Props extends Bound {
  /** The budget that applies if it is left blank. */
  inherited?: number | null
}

export function BudgetField({ inherited = null, ...bound }: Props): VNode {
  return (
    <TextField
      label="Budget (USD)"
      type="number"
      placeholder={inherited === null ? 'No limit' : `${usd(inherited)}, as before`}
      hint="A hard ceiling"
      {...bound}
    />
  )
}
