import { useEffect, useState } from 'preact/hooks'

export type Params = Record<string, string | undefined>

/** `#/flights/ID?tab=timeline` is the section `flights`, the id `ID` and one parameter. */
export interface Place {
  section: string
  id: string
  params: Params
}

export function href(section: string, id = '', params: Params = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => !!entry[1])
  const search = `${new URLSearchParams(given)}`
  return `#/${section}${id && `/${encodeURIComponent(id)}`}${search && `?${search}`}`
}

/** A mangled link names something that is not there, rather than breaking the page. */
function decoded(part: string): string {
  try {
    return decodeURIComponent(part)
  } catch {
    return part
  }
}

function here(): Place {
  const [, section, id = '', search] =
    /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? ([] as string[])
  const params = Object.fromEntries(new URLSearchParams(search))
  return { section: section || 'flights', id: decoded(id), params }
}

/** This place with some parameters changed. */
export function withParams(changes: Params): string {
  const { section, id, params } = here()
  return href(section, id, { ...params, ...changes })
}

export function go(to: string): void {
  location.hash = to
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here)
  useEffect(() => {
    const update = (): void => setPlace(here())
    addEventListener('hashchange', update)
    update()
    return () => removeEventListener('hashchange', update)
  }, [])
  return place
}
