import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { go, href, type Params, type Place, withParams } from '../router.ts'
import { type Bound, binder, Form } from './form.tsx'

interface Props extends Pick<Place, 'section' | 'params'> {
  children(bind: (name: string) => Bound): ComponentChildren
}

/** A form whose fields are the parameters of the address. */
export function Filters({ section, params, children }: Props): VNode {
  const [values, setValues] = useState<Params>(params)
  useEffect(() => setValues(params), [params])
  return (
    <Form class="card fields" onSubmit={() => go(withParams({ ...values, cursor: undefined }))}>
      {children(binder(values, setValues))}
      <div class="row submit">
        <button type="submit">Apply</button>
        <a href={href(section)}>Clear</a>
      </div>
    </Form>
  )
}
