import type { ServerResponse } from 'node:http';

const MAX_BACKLOG_BYTES = 32 * 1024 * 1024;
const WRITE_BYTES = 64 * 1024;
const TICK_MS = 15_000;
/** A subscriber that has taken nothing for this many ticks is cut off, and after as many again, disconnected. */
const STALLED_TICKS = 2;

/** An event as it is sent, but for its number. Subscribers share it. */
export interface Frame {
  readonly text: string;
  readonly cellIds?: readonly string[];
}

/** One event stream. If it falls too far behind it is ended cleanly, which is how Diego's clients learn of a gap. */
export class Subscriber {
  #backlog: Frame[] = [];
  #sent = 0;
  #backlogBytes = 0;
  #nextId = 0;
  #stalledTicks = 0;

  constructor(
    private readonly response: ServerResponse,
    private readonly cellId: string,
  ) {
    response.writeHead(200, {
      'Content-Type': 'text/event-stream; charset=utf-8',
      'Cache-Control': 'no-cache, no-store, must-revalidate',
      Connection: 'keep-alive',
    });
    response.flushHeaders();
    const ticker = setInterval(() => this.#tick(), TICK_MS);
    response.on('close', () => clearInterval(ticker));
    response.on('drain', () => {
      this.#stalledTicks = 0;
      this.#send();
    });
  }

  offer(frames: readonly Frame[]): void {
    if (this.response.writableEnded) return;
    // Checked first, so that a single large commit does not cut off a subscriber that keeps up.
    if (this.#backlogBytes > MAX_BACKLOG_BYTES) return this.end();
    for (const frame of frames) {
      if (this.cellId && frame.cellIds?.includes(this.cellId) === false) continue;
      this.#backlog.push(frame);
      this.#backlogBytes += frame.text.length;
    }
    this.#send();
  }

  end(): void {
    [this.#backlog, this.#sent, this.#backlogBytes, this.#stalledTicks] = [[], 0, 0, 0];
    this.response.end();
  }

  #send(): void {
    while (this.#sent < this.#backlog.length && !this.response.writableNeedDrain) {
      let text = '';
      while (this.#sent < this.#backlog.length && text.length < WRITE_BYTES) {
        const frame = this.#backlog[this.#sent++]!;
        this.#backlogBytes -= frame.text.length;
        text += `id: ${this.#nextId++}\n${frame.text}`;
      }
      this.response.write(text, 'latin1');
    }
    if (this.#sent > this.#backlog.length / 2) [this.#backlog, this.#sent] = [this.#backlog.slice(this.#sent), 0];
  }

  #tick(): void {
    const { response } = this;
    // A comment, which clients skip, shows both ends that the connection is alive.
    if (!response.writableEnded && !response.writableNeedDrain) return void response.write(':\n\n');
    if (++this.#stalledTicks <= STALLED_TICKS) return;
    if (response.writableEnded) response.destroy();
    else this.end();
  }
}
