import { createContext } from 'preact'
import { useContext, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { type Fault, Problem } from '../../contract/problem.ts'
import { faultsOf } from './wording.ts'

interface FieldEntry {
  label: string
  path?: string
}

interface PlacedFault extends Fault {
  /** The field that it stands by, if any. */
  fieldId?: string
}

export interface FormFaults {
  error: unknown
  /** Those that the user has not yet tried to mend. */
  open: PlacedFault[]
  fields: Map<string, FieldEntry>
  /** Drops one field's faults, or without an id those that have no field. */
  clear(fieldId?: string): void
}

export const FaultsContext = createContext<FormFaults | null>(null)

/** What a form's own check throws, so that it is shown as the engine's would be. */
export function faultAt(path: string, message: string): Problem {
  return Problem.of('invalid', [{ path, message }])
}

function isWithin(path: string, outer?: string): boolean {
  return !!outer && path.startsWith(outer) && /^($|[.[])/.test(path.slice(outer.length))
}

/**
 * Gives each fault to its innermost field once, when the refusal comes. A path such as `items[2]` means
 * another row as soon as one is removed, so it is never read again.
 */
export function useFormFaults(error: unknown): FormFaults {
  const fields = useRef(new Map<string, FieldEntry>()).current
  const placed = useMemo(
    () =>
      faultsOf(error).map((fault): PlacedFault => {
        const [[fieldId] = []] = [...fields]
          .filter(([, { path }]) => isWithin(fault.path, path))
          .sort(([, one], [, other]) => `${other.path}`.length - `${one.path}`.length)
        return { ...fault, fieldId }
      }),
    [error],
  )
  const latest = useRef(placed)
  latest.current = placed
  const [cleared, setCleared] = useState<PlacedFault[]>([])
  const clear = (fieldId?: string): void =>
    setCleared((last) => {
      const more = latest.current.filter((one) => one.fieldId === fieldId && !last.includes(one))
      return more.length > 0 ? [...last, ...more] : last
    })
  return useMemo(
    () => ({ error, open: placed.filter((one) => !cleared.includes(one)), fields, clear }),
    [placed, cleared],
  )
}

/** The faults that stand by a field. They go when it is edited, or leaves the page. */
export function useFieldFaults(id: string, entry: FieldEntry): [Fault[], () => void] {
  const form = useContext(FaultsContext)
  form?.fields.set(id, entry)
  useLayoutEffect(
    () => () => {
      form?.fields.delete(id)
      form?.clear(id)
    },
    [],
  )
  return [form?.open.filter(({ fieldId }) => fieldId === id) ?? [], () => form?.clear(id)]
}
