import OpenAI from 'openai'
import type { Flight } from '../../src/client/index.ts'
import type { Engine } from '../engine/engine.ts'
import type { Door } from './door.ts'

export function openAiDoor({ url, key }: Engine): Door {
  const { chat } = new OpenAI({ baseURL: `${url}/v1`, apiKey: key, maxRetries: 0 })
  return {
    async run({ task, topologyId, schema, ...more }) {
      const messages = [{ role: 'user' as const, content: task }]
      const response_format = schema
        ? { type: 'json_schema' as const, json_schema: { name: 'reply', schema } }
        : undefined
      const reply = await chat.completions.create({
        model: topologyId,
        messages,
        response_format,
        ...more,
      })
      const { flight } = reply as typeof reply & { flight: Pick<Flight, 'verdict'> }
      return flight.verdict ?? reply.choices[0]?.message.content ?? ''
    },
  }
}
