/** Keeps the start and the end of a stream: a command's verdict is usually its last lines. */
export class Excerpt {
  bytes = 0
  private readonly kept: Uint8Array
  private readonly half: number

  constructor(size: number) {
    this.kept = new Uint8Array(size)
    this.half = size / 2
  }

  add(chunk: Uint8Array): void {
    const room = Math.max(0, this.kept.length - this.bytes)
    if (room) this.kept.set(chunk.subarray(0, room), this.bytes)
    const tail = chunk.subarray(room).subarray(-this.half)
    this.kept.copyWithin(this.half, this.half + tail.length)
    this.kept.set(tail, this.kept.length - tail.length)
    this.bytes += chunk.length
  }

  text(): string {
    const decoder = new TextDecoder()
    const dropped = this.bytes - this.kept.length
    if (dropped <= 0) return decoder.decode(this.kept.subarray(0, this.bytes))
    const start = decoder.decode(this.kept.subarray(0, this.half))
    return `${start}\n[${dropped} bytes left out]\n${decoder.decode(this.kept.subarray(this.half))}`
  }
}
