import { crash } from './crash.js';
import { MAGIC_COOKIE, MAGIC_COOKIE_NAME } from './handshake.js';

// A plugin's first line on stdout must be its handshake, so what a program prints before it calls `serve` is held back.
// The cookie is no proof that this is a plugin, since a plugin's children inherit it: what is held is then let through.

const MAX_HELD_BYTES = 1024 * 1024;
const MAX_HOLD_MS = 10_000;

let holding: { chunks: Buffer[]; write: typeof process.stdout.write; timer: NodeJS.Timeout } | undefined;

function crashEarly(error: unknown): void {
  crash(error, (line) => takeOverStdout()(line));
}

function endHold(): Buffer {
  if (!holding) return Buffer.alloc(0);
  const { chunks, write, timer } = holding;
  holding = undefined;
  process.stdout.write = write;
  process.off('exit', releaseEarlyOutput);
  process.off('uncaughtExceptionMonitor', crashEarly);
  clearTimeout(timer);
  return Buffer.concat(chunks);
}

export function holdEarlyOutput(): void {
  if (holding || process.env[MAGIC_COOKIE_NAME] !== MAGIC_COOKIE) return;
  const chunks: Buffer[] = [];
  let bytes = 0;
  holding = { chunks, write: process.stdout.write, timer: setTimeout(releaseEarlyOutput, MAX_HOLD_MS).unref() };
  process.on('exit', releaseEarlyOutput);
  process.on('uncaughtExceptionMonitor', crashEarly);
  process.stdout.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const encoding = typeof rest[0] === 'string' ? (rest[0] as BufferEncoding) : undefined;
    chunks.push(typeof chunk === 'string' ? Buffer.from(chunk, encoding) : Buffer.from(chunk));
    if ((bytes += chunk.length) > MAX_HELD_BYTES) releaseEarlyOutput();
    const done = rest.at(-1);
    if (typeof done === 'function') process.nextTick(done);
    return true;
  };
}

/** For a program that turns out not to be a plugin. */
export function releaseEarlyOutput(): void {
  const held = endHold();
  if (held.length > 0) process.stdout.write(held);
}

/** Sends all output, past and future, to stderr. Returns the only way left to write to stdout. */
export function takeOverStdout(): (text: string) => void {
  process.stderr.write(endHold());
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return write;
}
