/**
 * Run by the build: rewrites QuickJS's wasm so that it counts its own steps.
 *
 * QuickJS's interrupt handler is not asked inside built-ins, so `[].indexOf.call({length: 2 ** 53})`
 * or a loop of large sorts would hold an isolate for good, and a Worker has no clock or thread to
 * stop it with. Here every turn of every wasm loop, and every 64 bytes of a bulk copy or fill,
 * takes one from an exported `fuel` global, and the module traps when that falls below zero.
 */
export function meter(wasm: Uint8Array): Uint8Array {
  const reader = new Reader(wasm)
  const parts: Bytes[] = [reader.take(8)]
  let fuel = 0
  while (!reader.done) {
    const id = reader.byte()
    const section = reader.take(reader.number())
    if (id === GLOBALS) fuel = new Reader(section).number()
    parts.push([id], sized(rewrite(id, section, fuel)))
  }
  return join(parts)
}

type Bytes = ArrayLike<number>

const [GLOBALS, EXPORTS, CODE] = [6, 7, 10]
const [TRAP, LOOP, IF, END, BRANCH_TABLE, GET, SET] = [0x00, 0x03, 0x04, 0x0b, 0x0e, 0x23, 0x24]
const [CONST, F32, F64, LESS, SUBTRACT, SHIFT, PREFIX] = [0x41, 0x43, 0x44, 0x48, 0x6b, 0x76, 0xfc]
const [COPY, FILL, NO_RESULT] = [10, 11, 0x40]

/** `[first opcode, last opcode, how many numbers follow]`. Any other opcode stops the build. */
const OPERANDS = [
  [0x00, 0x01, 0],
  [0x02, 0x04, 1],
  [0x05, 0x05, 0],
  [0x0b, 0x0b, 0],
  [0x0c, 0x0d, 1],
  [0x0f, 0x0f, 0],
  [0x10, 0x10, 1],
  [0x11, 0x11, 2],
  [0x1a, 0x1b, 0],
  [0x20, 0x24, 1],
  [0x28, 0x3e, 2],
  [0x3f, 0x42, 1],
  [0x45, 0xc4, 0],
] as const

function rewrite(id: number, section: Uint8Array, fuel: number): Bytes {
  if (id !== GLOBALS && id !== EXPORTS && id !== CODE) return section
  const reader = new Reader(section)
  const count = reader.number()
  if (id === CODE) {
    const bodies = Array.from({ length: count }, () => reader.take(reader.number()))
    return join([leb(count), ...bodies.map((body) => sized(meterFunction(body, fuel)))])
  }
  // Two mutable i32s, `fuel` and a scratch one, with enough in them for QuickJS to start.
  const global = [0x7f, 1, CONST, ...leb(2 ** 30), END]
  const exported = join([sized(new TextEncoder().encode('fuel')), [3], leb(fuel)])
  const added = id === GLOBALS ? [global, global] : [exported]
  return join([leb(count + added.length), section.subarray(reader.at), ...added])
}

function meterFunction(body: Uint8Array, index: number): Bytes {
  const [fuel, scratch] = [leb(index), leb(index + 1)]
  const check = [GET, ...fuel, CONST, 0, LESS, IF, NO_RESULT, TRAP, END]
  const spend = (cost: number[]): number[] => [
    GET,
    ...fuel,
    ...cost,
    SUBTRACT,
    SET,
    ...fuel,
    ...check,
  ]
  const perTurn = spend([CONST, 1])
  const perLength = [SET, ...scratch, ...spend([GET, ...scratch, CONST, 6, SHIFT]), GET, ...scratch]

  const reader = new Reader(body)
  reader.skip(2 * reader.number())
  const parts: Bytes[] = []
  let copied = 0
  while (!reader.done) {
    const start = reader.at
    const kind = readInstruction(reader)
    if (kind === 'other') continue
    const at = kind === 'loop' ? reader.at : start
    parts.push(body.subarray(copied, at), kind === 'loop' ? perTurn : perLength)
    copied = at
  }
  return join([...parts, body.subarray(copied)])
}

function readInstruction(reader: Reader): 'loop' | 'bulk' | 'other' {
  const opcode = reader.byte()
  if (opcode === BRANCH_TABLE) reader.skip(reader.number() + 1)
  else if (opcode === F32 || opcode === F64) reader.take(opcode === F32 ? 4 : 8)
  else if (opcode === PREFIX) {
    const second = reader.number()
    if (second === COPY || second === FILL) {
      reader.skip(second === COPY ? 2 : 1)
      return 'bulk'
    }
    if (second > 7) throw new Error(`Cannot meter the wasm instruction 0xfc ${second}.`)
  } else {
    const range = OPERANDS.find(([first, last]) => opcode >= first && opcode <= last)
    if (!range) throw new Error(`Cannot meter the wasm instruction 0x${opcode.toString(16)}.`)
    reader.skip(range[2])
  }
  return opcode === LOOP ? 'loop' : 'other'
}

class Reader {
  at = 0

  constructor(private readonly bytes: Uint8Array) {}

  get done(): boolean {
    return this.at >= this.bytes.length
  }

  byte(): number {
    return this.bytes[this.at++] ?? 0
  }

  take(length: number): Uint8Array {
    this.at += length
    return this.bytes.subarray(this.at - length, this.at)
  }

  /** An LEB128 number. */
  number(): number {
    const byte = this.byte()
    return byte < 128 ? byte : byte - 128 + 128 * this.number()
  }

  skip(numbers: number): void {
    for (let i = 0; i < numbers; i++) this.number()
  }
}

function leb(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]
}

function sized(bytes: Bytes): Bytes {
  return join([leb(bytes.length), bytes])
}

function join(parts: Bytes[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0))
  let at = 0
  for (const part of parts) {
    whole.set(part, at)
    at += part.length
  }
  return whole
}
