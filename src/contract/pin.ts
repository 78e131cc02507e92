// `ID@VERSION` names one version of a topology. Version 0.1 let an id itself end like that, so
// whoever looks one up tries the whole text as an id first.

export interface Pin {
  id: string
  version: number
}

/** Undefined if it names no version. */
export function pinOf(name: string): Pin | undefined {
  const [, id, version] = /^(.+)@([1-9]\d{0,8})$/.exec(name) ?? []
  return id === undefined ? undefined : { id, version: Number(version) }
}

export function pinned({ id, version }: Pin): string {
  return `${id}@${version}`
}

/** Whether `name` is this topology, at any version. */
export function namesTopology(name: string, id: string): boolean {
  return name === id || pinOf(name)?.id === id
}
