const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

/** Keeps the start and the end of a stream of any length, in memory that does not grow with it. */
export class HeadAndTail {
  private readonly head: Buffer[] = [];
  private ring?: Buffer;
  private total = 0;

  constructor(private readonly half: number) {}

  /** The chunk is copied, so its buffer may be used again. */
  add(chunk: Buffer): void {
    const forHead = Math.max(0, Math.min(chunk.length, this.half - this.total));
    if (forHead > 0) this.head.push(Buffer.from(chunk.subarray(0, forHead)));
    this.total += chunk.length;
    const rest = chunk.subarray(forHead).subarray(-this.half);
    if (rest.length === 0) return;
    this.ring ??= Buffer.allocUnsafe(this.half);
    const copied = rest.copy(this.ring, (this.total - rest.length) % this.half);
    rest.copy(this.ring, 0, copied);
  }

  text(): string {
    const head = Buffer.concat(this.head);
    if (!this.ring) return head.toString();
    if (this.total <= 2 * this.half)
      return Buffer.concat([head, this.ring.subarray(0, this.total - this.half)]).toString();
    const oldest = this.total % this.half;
    const tail = Buffer.concat([this.ring.subarray(oldest), this.ring.subarray(0, oldest)]);
    // Neither cut may split a character.
    let headEnd = head.length;
    while (head.length - headEnd < 3 && isContinuation(head[headEnd - 1])) headEnd--;
    headEnd = (head[headEnd - 1] ?? 0) >= 0xc0 ? headEnd - 1 : head.length;
    let tailStart = 0;
    while (tailStart < 3 && isContinuation(tail[tailStart])) tailStart++;
    const omitted = this.total - headEnd - (tail.length - tailStart);
    return `${head.toString("utf8", 0, headEnd)}\n[… ${omitted} bytes omitted …]\n${tail.toString("utf8", tailStart)}`;
  }
}
