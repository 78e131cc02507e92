/**
 * How the mock answers one call. It travels in the model's name, so the mock keeps no state and
 * every engine meets exactly the same delays and votes.
 */
export interface Script {
  /** Milliseconds between the response headers and the body. */
  wait?: number
  /** Characters of prose in the reply. */
  size?: number
  /** Put one character outside Latin-1 in the prose, so that V8 needs two bytes for them all. */
  dashed?: boolean
  reject?: boolean
  /** Milliseconds between one chunk and the next. */
  pace?: number
  /** With `pace`: each chunk's text is the time at which it is sent, and a space. */
  stamped?: boolean
  /** Call `run_js` this many times, a turn each, before answering. */
  turns?: number
  /** In those turns, call `search_sources` with this one of `QUERIES`, counted from 1. */
  query?: number
}

export function modelName(script: Script = {}): string {
  const parts = Object.entries(script)
    .filter(([, value]) => value)
    .map(([name, value]) => (value === true ? name : `${name}${value}`))
  return ['m', ...parts].join('-')
}

export function parseModelName(name: string): Script {
  const parts = [...name.matchAll(/-([a-z]+)(\d*)/g)]
  return Object.fromEntries(parts.map(([, key, digits]) => [key, digits ? Number(digits) : true]))
}
