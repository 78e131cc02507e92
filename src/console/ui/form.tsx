import { type ComponentChildren, cloneElement, type VNode } from 'preact'
import { useEffect, useId, useRef } from 'preact/hooks'
import { FaultsContext, useFieldFaults, useFormFaults } from './faults.ts'
import { inPageWords } from './wording.ts'

interface FormProps {
  class?: string
  /** A refusal. Its faults appear at the fields that they name, and the rest in a `Failure`. */
  error?: unknown
  onSubmit(submitter: string | undefined): void
  children: ComponentChildren
}

export function Form({ error, onSubmit, children, ...rest }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null)
  const faults = useFormFaults(error)
  useEffect(() => {
    const refused = form.current?.querySelector<HTMLElement>('[aria-invalid=true]')
    refused?.focus()
    refused?.closest('.field')?.scrollIntoView({ block: 'nearest' })
  }, [error])
  const submit = (event: SubmitEvent): void => {
    event.preventDefault()
    onSubmit((event.submitter as HTMLButtonElement | null)?.value)
  }
  return (
    <form {...rest} ref={form} onSubmit={submit} onInput={() => faults.clear()}>
      <FaultsContext.Provider value={faults}>{children}</FaultsContext.Provider>
    </form>
  )
}

interface FieldProps {
  label: string
  hint?: string
  /** Its place in the request, such as `items[0].squad`. */
  path?: string
}

export function Field({ label, hint, path, children }: FieldProps & { children: VNode }): VNode {
  const id = useId()
  const [faults, clear] = useFieldFaults(id, { label, path })
  const note = faults.map(({ message }) => inPageWords(message)).join(' ') || hint
  const marks = { id, 'aria-invalid': faults.length > 0 || undefined }
  return (
    <div class="field" onInput={clear}>
      <label for={id}>{label}</label>
      {cloneElement(children, { ...marks, 'aria-describedby': note && `${id}-note` })}
      {note && <small id={`${id}-note`}>{note}</small>}
    </div>
  )
}

/** What ties a control to a value. */
export interface Bound extends Pick<FieldProps, 'path'> {
  value: string | null | undefined
  onValue(value: string): void
}

/** Ties controls to the text fields of `values`, which stands at `base` in the request. */
export function binder<T extends object>(
  values: T,
  set: (values: T) => void,
  base = '',
): (name: keyof T & string) => Bound {
  return (name) => ({
    path: `${base}${name}`,
    value: values[name] as string | undefined,
    onValue: (value) => set({ ...values, [name]: value }),
  })
}

interface ControlProps extends FieldProps, Bound {
  required?: boolean
}

interface TextProps extends ControlProps {
  placeholder?: string
  readOnly?: boolean
  /** Makes it a text area. */
  rows?: number
  type?: 'date' | 'number'
}

export function TextField({ label, hint, path, value, onValue, ...props }: TextProps): VNode {
  const { rows, type, ...rest } = props
  const onInput = (event: Event): void => onValue((event.currentTarget as HTMLInputElement).value)
  const shared = { ...rest, value: value ?? '', onInput }
  return (
    <Field {...{ label, hint, path }}>
      {rows ? (
        <textarea {...shared} rows={rows} />
      ) : (
        <input
          {...shared}
          {...{ type: type as 'number' }}
          step="any"
          autocapitalize="off"
          spellcheck={false}
        />
      )}
    </Field>
  )
}

interface SelectProps extends ControlProps {
  options: readonly string[]
  /** The name of choosing nothing. */
  blank?: string
}

export function SelectField(props: SelectProps): VNode {
  const { label, hint, path, value, onValue, options, blank, required } = props
  return (
    <Field {...{ label, hint, path }}>
      <select
        value={value ?? ''}
        required={required}
        onChange={(event) => onValue(event.currentTarget.value)}
      >
        {blank && <option value="">{blank}</option>}
        {[...new Set([...options, ...(value ? [value] : [])])].map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </Field>
  )
}
