import OpenAI from 'openai'
import type { Engine } from '../engine/engine.ts'
import type { Door } from './door.ts'

export function openAiDoor({ url, key }: Engine): Door {
  const { chat } = new OpenAI({ baseURL: `${url}/v1`, apiKey: key, maxRetries: 0 })
  return {
    async run({ task, topologyId }) {
      const messages = [{ role: 'user' as const, content: task }]
      const { choices } = await chat.completions.create({ model: topologyId, messages })
      return choices[0]?.message.content ?? ''
    },
  }
}
