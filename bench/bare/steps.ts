/** Each step also does all those before it. */
export const STEPS = [
  'A request',
  'Seven streamed calls, read and parsed',
  'Three D1 round trips: key, launch and ending',
  'An object, made with its alarm and emptied',
  "A durable write with each call's result",
] as const
