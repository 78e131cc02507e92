import type { Adjustment } from '../contract/node.ts'
import type { ModelRequest } from '../engine/provider.ts'

/** For each field that a call can do without: words that mean that the server will not take it. */
const REFUSALS: Record<'cache' | 'format' | 'temperature' | 'effort', RegExp> = {
  cache: /cache_control|prompt_cache|prompt caching/i,
  format:
    /response_format|json_schema|response_?schema|(text|output_config)\.format|structured.output|json mode|response mime type|output.format|grammar|invalid schema|schemas? (is too complex|contains? too many)/i,
  // A temperature that is only out of range is the user's to correct.
  temperature:
    /temperature.{0,60}(not support|not permitted|deprecated|\bonly\b)|not (support|permitted).{0,60}temperature/i,
  effort: /effort|thinking[._ ](type|level|budget)|not support (thinking|reasoning)|'reasoning'/i,
}

/** Words that mean that the history lacks what the model's own turns would have come with. */
const DEMANDS: [RegExp, Adjustment['standIn']][] = [
  [/missing.{0,20}thought_?signature/i, 'thought_signature'],
  [
    /reasoning_content.{0,40}(passed back|missing)|missing.{0,20}reasoning_content/i,
    'reasoning_content',
  ],
]

export const WANTS_RESPONSES = /(use|only supported in) (\/?v1\/responses|the Responses API)/i

const TOKEN_LIMIT = /max_?(output_?|completion_|new_)?tokens/i

/** With less room than this the prompt is what is too long, and a reply would only be cut. */
const LEAST_ROOM = 256

const halfOfContext = (sent: number, context: number): number => Math.min(sent, context) / 2

/** Each gives the room for the reply, from the limit that was sent and the numbers in the words. */
const ROOM: [RegExp, (sent: number, first: number, second: number) => number][] = [
  // A limit on tokens a minute that counts the whole allowance of the reply: OpenAI, Groq.
  [/\bLimit (\d+), Requested (\d+)/, (sent, limit, requested) => sent - (requested - limit)],
  // The context holds prompt and reply together: vLLM, OpenRouter, Anthropic, TGI.
  [
    /context length is (\d+).{0,40} requested (?:about )?(\d+) tokens/,
    (sent, all, asked) => sent - (asked - all),
  ],
  [/context length is (\d+) tokens and your request has (\d+)/, (_, all, prompt) => all - prompt],
  [/context limit: (\d+) \+ \d+ > (\d+)/, (_, prompt, all) => all - prompt],
  [/must be <= (\d+)\. Given: (\d+)/, (_, all, prompt) => all - prompt],
  // The context's size is given, and the prompt's is not, or only as "at least".
  [/context length is (\d+).{0,40} requested \d+ output/, halfOfContext],
  [/greater than max_model_len\D{0,20}(\d+)/, halfOfContext],
  // The model's own limit: OpenAI, Groq, Anthropic, DeepSeek, Gemini.
  [/tokens.{0,80}(?:at most|less than or equal to|<=) `?(\d+)/, (_, most) => most],
  [/tokens: \d+ > (\d+), which is the maximum/, (_, most) => most],
  [/tokens.{0,40}\[\d+, ?(\d+)\]/, (_, most) => most],
  [/to (\d+) \(exclusive\)/, (_, past) => past - 1],
]

/** OpenRouter holds back credit for the longest reply that the limit allows, even with none sent. */
const AFFORDABLE = /can only afford (\d+)/

/** A balance that buys less is as good as spent. */
const LEAST_AFFORDABLE = 4096

function lowerLimit(words: string, sent: number | null): number | undefined {
  const affordable = Number(AFFORDABLE.exec(words)?.[1])
  if (affordable) {
    return affordable >= LEAST_AFFORDABLE && affordable < (sent ?? Infinity)
      ? affordable
      : undefined
  }
  if (sent === null) return undefined
  const [room] = ROOM.flatMap(([pattern, roomOf]) => {
    const [found, first, second] = pattern.exec(words) ?? []
    return found ? roomOf(sent, Number(first), Number(second)) : []
  })
  const isTooHigh = TOKEN_LIMIT.test(words) && /too (large|high|big)|exceed|greater/i.test(words)
  const limit = Math.floor(room ?? (isTooHigh ? sent / 4 : 0))
  return limit >= LEAST_ROOM && limit < sent ? limit : undefined
}

/** The change that a refusal's words ask for, if the request had the part that they name. */
export function adjustmentFor(words: string, request: ModelRequest): Adjustment | undefined {
  // Without its effort the call would be taken, but the model would not reason.
  if (WANTS_RESPONSES.test(words)) return undefined
  const maxOutputTokens = lowerLimit(words, request.maxOutputTokens)
  if (maxOutputTokens) return { maxOutputTokens }
  const standIn = DEMANDS.find(([pattern]) => pattern.test(words))?.[1]
  if (standIn) return { standIn }
  const fields = Object.keys(REFUSALS) as (keyof typeof REFUSALS)[]
  // A refused temperature often names the effort as its reason, and is the lesser loss.
  const refused = fields.find((field) => request[field] != null && REFUSALS[field].test(words))
  return refused && { [refused]: false }
}
