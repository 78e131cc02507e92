import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { href, type Params, type Place, withParams } from '../router.ts'
import { type Bound, Form } from './form.tsx'

const PAUSE_MS = 300

/**
 * Ties fields to the parameters of the address. What is typed goes there at the next pause, with
 * no button to forget, and in place of the current entry, so that Back does not replay each letter.
 */
export function useAddressFields(params: Params): (name: string) => Bound {
  const [typed, setTyped] = useState<Params>({})
  useEffect(() => {
    if (Object.keys(typed).length === 0) return
    const apply = (): void => location.replace(withParams({ ...typed, cursor: undefined }))
    const timer = setTimeout(apply, PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed])
  const pending = Object.entries(typed).filter(([name, value]) => value !== (params[name] ?? ''))
  if (pending.length < Object.keys(typed).length) setTyped(Object.fromEntries(pending))
  return (name) => ({
    value: typed[name] ?? params[name],
    onValue: (value) => setTyped((last) => ({ ...last, [name]: value })),
  })
}

interface Props extends Pick<Place, 'section' | 'params'> {
  children(bind: (name: string) => Bound): ComponentChildren
}

/** A form whose fields are the parameters of the address. */
export function Filters({ section, params, children }: Props): VNode {
  return (
    <Form class="card fields" onSubmit={() => {}}>
      {children(useAddressFields(params))}
      <div class="row submit">
        <a href={href(section)}>Clear</a>
      </div>
    </Form>
  )
}
