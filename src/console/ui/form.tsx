import { type ComponentChildren, cloneElement, type VNode } from 'preact'
import { useEffect, useId, useRef } from 'preact/hooks'
import { FaultsContext, useFieldFaults, useFormFaults } from './faults.ts'
import { noteOf } from './wording.ts'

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
    if (!error) return
    const find = (selector: string): HTMLElement | null | undefined =>
      form.current?.querySelector(selector)
    find('[aria-invalid=true]')?.focus()
    const shown = find('.field:has([aria-invalid=true]), .refused') ?? find('[role=alert]')
    shown?.scrollIntoView({ block: 'nearest' })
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
  /** What looks wrong and is still allowed. It takes the hint's place. */
  warning?: string
  /** Its place in the request, such as `items[0].squad`. */
  path?: string
}

export function Field(props: FieldProps & { children: VNode }): VNode {
  const { label, hint, warning, path, children } = props
  const id = useId()
  const [faults, clear] = useFieldFaults(id, { label, path })
  const note = noteOf(faults, path) || warning || hint
  const marks = { id, 'aria-invalid': faults.length > 0 || undefined }
  return (
    <div class="field" onInput={clear}>
      <label for={id}>{label}</label>
      {cloneElement(children, { ...marks, 'aria-describedby': note && `${id}-note` })}
      {note && (
        <small id={`${id}-note`} class={warning && 'warning'}>
          {note}
        </small>
      )}
    </div>
  )
}

interface RowProps extends Pick<FieldProps, 'label' | 'path'> {
  class?: string
  children: ComponentChildren
}

/** Fields that belong together, with any fault that is theirs as a whole. */
export function FieldGroup({ label, path, children, ...rest }: RowProps): VNode {
  const [faults, clear] = useFieldFaults(useId(), { label, path })
  return (
    <fieldset {...rest} aria-label={label} onInput={clear}>
      {children}
      {faults.length > 0 && <small class="refused">{noteOf(faults, path)}</small>}
    </fieldset>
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
  /** For a text area: it holds code. */
  code?: boolean
  type?: 'date' | 'number' | 'url'
}

export function TextField({ label, hint, warning, path, ...props }: TextProps): VNode {
  const { value, onValue, rows, code, type, ...rest } = props
  const onInput = (event: Event): void => onValue((event.currentTarget as HTMLInputElement).value)
  const shared = { ...rest, value: value ?? '', onInput }
  return (
    <Field {...{ label, hint, warning, path }}>
      {rows ? (
        <textarea {...shared} rows={rows} class={code ? 'mono' : undefined} spellcheck={!code} />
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
  /** What an option is called, where that is not its value. */
  names?: Record<string, string>
  /** The name of choosing nothing. */
  blank?: string
}

export function SelectField(props: SelectProps): VNode {
  const { label, hint, path, value, onValue, options, names, blank, required } = props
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
            {names?.[option] ?? option}
          </option>
        ))}
      </select>
    </Field>
  )
}
