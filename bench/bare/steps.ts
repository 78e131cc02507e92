/** Each step also does all those before it. */
export const STEPS = [
  'A request',
  'Seven streamed calls, each read in one piece and parsed',
  'Reading them so that no byte waits for a later one',
  'Two writes to D1: the launch and the ending',
  "A call to an object that is used again, and a durable write with each call's result",
] as const
