/** Bytes that have arrived in any chunking, to be taken out by count. */
export class ByteQueue {
  private buffer: Buffer = Buffer.alloc(0);
  private start = 0;
  private end = 0;

  get length(): number {
    return this.end - this.start;
  }

  push(chunk: Buffer): void {
    if (this.length === 0) {
      [this.buffer, this.start, this.end] = [chunk, 0, chunk.length];
      return;
    }
    if (this.end + chunk.length > this.buffer.length) {
      // Always a new buffer, since what was taken out still points into the old one.
      const larger = Buffer.allocUnsafe((this.length + chunk.length) * 2);
      this.end = this.buffer.copy(larger, 0, this.start, this.end);
      [this.buffer, this.start] = [larger, 0];
    }
    this.end += chunk.copy(this.buffer, this.end);
  }

  peek(size: number): Buffer {
    return this.buffer.subarray(this.start, Math.min(this.start + size, this.end));
  }

  take(size: number): Buffer {
    const taken = this.peek(size);
    this.start += taken.length;
    if (this.length === 0) [this.buffer, this.start, this.end] = [Buffer.alloc(0), 0, 0];
    return taken;
  }
}
