import { close, constants, fstat, open, openSync, stat, write } from 'node:fs';
import { promisify } from 'node:util';
import { type CancelTimer, type Clock, every, sleep } from '../platform/clock.js';
import { causeOf, codeOf } from '../platform/errors.js';
import type { Logger } from '../platform/logger.js';

const FLUSH_MS = 100;
const MAX_WAITING_BYTES = 8 << 20;
const CLOSE_MS = 1000;
/** Without O_NONBLOCK, a pipe that nobody reads would hold a thread, and with it the end of the process. */
const FLAGS = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK;
const MODE = 0o640;

/**
 * Appends lines to a file, or to stdout for `-`, off the main thread. Lines that a slow disk or reader cannot take are
 * dropped and counted. A file that is renamed or removed is made anew, so logrotate needs no signal.
 */
export class LogFile {
  #fd: number;
  #lines: string[] = [];
  #waitingBytes = 0;
  #unwritten: Buffer = Buffer.alloc(0);
  #flushing: Promise<void> | undefined;
  #isFailing = false;
  readonly #stopTicking: CancelTimer;

  constructor(
    private readonly path: string,
    private readonly parts: { clock: Clock; logger: Logger; dropped: () => void },
  ) {
    try {
      // Asking for the stream makes Node set a pipe to non-blocking.
      this.#fd = path === '-' ? process.stdout.fd : openSync(path, FLAGS, MODE);
    } catch (cause) {
      throw new Error(`cannot open the access log ${path}: ${causeOf(cause)}`, { cause });
    }
    this.#stopTicking = every(parts.clock, FLUSH_MS, () => void this.#flush());
  }

  readonly append = (line: string): void => {
    if (this.#waitingBytes > MAX_WAITING_BYTES) return this.parts.dropped();
    this.#waitingBytes += line.length;
    this.#lines.push(line);
  };

  async close(): Promise<void> {
    this.#stopTicking();
    const flushed = new AbortController();
    const flushing = this.#flush().then(() => this.#flush());
    await Promise.race([flushing, sleep(this.parts.clock, CLOSE_MS, flushed.signal)]);
    flushed.abort();
    if (this.path !== '-') void flushing.then(() => close(this.#fd, () => {}));
  }

  #flush(): Promise<void> {
    return (this.#flushing ??= this.#writeWaiting()
      .catch((error: unknown) => {
        if (this.#isFailing || codeOf(error) === 'EAGAIN') return;
        this.#isFailing = true;
        this.parts.logger.warn({ path: this.path, cause: causeOf(error) }, 'cannot write the access log');
      })
      .finally(() => (this.#flushing = undefined)));
  }

  async #writeWaiting(): Promise<void> {
    if (this.#unwritten.length === 0) {
      if (this.#lines.length === 0) return;
      if (this.path !== '-') await this.#followRotation();
      this.#unwritten = Buffer.from(this.#lines.join(''));
      [this.#lines, this.#waitingBytes] = [[], 0];
    }
    for (let refusals = 0; this.#unwritten.length > 0;) {
      try {
        const { bytesWritten } = await promisify(write)(this.#fd, this.#unwritten);
        [this.#unwritten, refusals] = [this.#unwritten.subarray(bytesWritten), 0];
      } catch (error) {
        // A pipe holds 64 KiB, and a reader that keeps up has emptied it within moments.
        if (codeOf(error) !== 'EAGAIN' || ++refusals > 10) throw error;
        await sleep(this.parts.clock, 2);
      }
    }
    this.#isFailing = false;
  }

  async #followRotation(): Promise<void> {
    const [named, held] = await Promise.all([
      promisify(stat)(this.path).catch(() => undefined),
      promisify(fstat)(this.#fd),
    ]);
    if (named?.ino === held.ino) return;
    const before = this.#fd;
    this.#fd = await promisify(open)(this.path, FLAGS, MODE);
    close(before, () => {});
  }
}
