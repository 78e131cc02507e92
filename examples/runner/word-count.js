import { text } from 'node:stream/consumers'

const words = (await text(process.stdin)).match(/\S+/g) ?? []
console.log(`The prompt has ${words.length} words.`)
