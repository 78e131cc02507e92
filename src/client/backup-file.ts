import { fromBase64, toBase64 } from '@exodus/bytes/base64.js'
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { BackupHeader, type BackupRecord } from '../contract/backup.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import { hex } from '../util/hash.ts'

/**
 * An export is a line of JSON for each of these, in this order:
 *   the header
 *   each record; before a flight's, the bytes of its objects, a piece to a line
 *   the end, with a hash of every line before it, by which a cut or a change is noticed
 */

export interface Piece {
  type: 'piece'
  flightId: string
  key: string
  base64: string
}

export type BackupLine = BackupHeader | BackupRecord | Piece

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>

const PIECE_BYTES = 768 * 1024

/** Above any line of an export, so that some other huge file is not read into memory. */
const LONGEST_LINE = 16 * 1024 * 1024

const encoder = new TextEncoder()

export function* piecesOf(flightId: string, key: string, bytes: Uint8Array): Generator<Piece> {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES)
    yield { type: 'piece', flightId, key, base64: toBase64(bytes.subarray(at, at + PIECE_BYTES)) }
}

export function bytesOf({ base64 }: Piece): Uint8Array<ArrayBuffer> {
  return fromBase64(base64)
}

export async function* writeBackup(lines: AsyncIterable<BackupLine>): AsyncGenerator<Uint8Array> {
  const hash = sha256.create()
  for await (const line of lines) {
    const bytes = encoder.encode(`${JSON.stringify(line)}\n`)
    hash.update(bytes)
    yield bytes
  }
  yield encoder.encode(`${JSON.stringify({ type: 'end', sha256: hex(hash.digest()) })}\n`)
}

function damaged(detail: string): Problem {
  return new Problem('malformed', detail)
}

/** Takes a file that a shell or an editor has saved with other line ends, or as UTF-16. */
async function* textLines(file: Bytes): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined
  let rest = ''
  for await (const bytes of file) {
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8')
    const lines = decoder.decode(bytes, { stream: true }).split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() as string
    yield* lines
    if (rest.length > LONGEST_LINE) break
  }
  yield rest
}

function parsed(text: string): { type?: string; sha256?: string } | undefined {
  try {
    return JSON.parse(text) ?? undefined
  } catch {
    return undefined
  }
}

/** The header, and then the other lines. It throws where it finds the file cut or changed, which may be at its very end. */
export async function* readBackup(file: Bytes): AsyncGenerator<BackupLine> {
  const hash = sha256.create()
  let state: 'start' | 'open' | 'ended' = 'start'
  let number = 0
  for await (const raw of textLines(file)) {
    number++
    const text = raw.trim()
    if (!text) continue
    const line = parsed(text)
    if (state === 'ended')
      throw damaged(`The export goes on after its end, at line ${number}. A file holds one export.`)
    if (state === 'start' && line?.type !== 'header')
      throw damaged('This is not a file that `flight export` wrote.')
    if (!line?.type) throw damaged(`The export is cut off or damaged at line ${number}.`)
    if (line.type === 'end') {
      if (line.sha256 !== hex(hash.digest()))
        throw damaged('The export is damaged, or has been edited: its checksum does not match.')
      state = 'ended'
      continue
    }
    hash.update(encoder.encode(`${text}\n`))
    yield state === 'start' ? parse(BackupHeader, line) : (line as BackupLine)
    state = 'open'
  }
  if (state === 'start') throw damaged('The export is empty.')
  if (state === 'open') throw damaged('The export is cut off: it has no end. Export it again.')
}
