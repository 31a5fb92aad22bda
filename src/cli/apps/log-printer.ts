import type { LogOutput } from '../../api/logs.js';
import { type Colour, paint } from '../output/style.js';

const NEWLINE = 0x0a;
const MAX_HELD_BYTES = 64 * 1024;
const HOLD_MS = 100;
const COLOURS: Colour[] = ['cyan', 'magenta', 'green', 'yellow', 'blue'];

/** `web/0` for an instance, `migrate` for a run. */
function labelOf({ logGuid, index }: LogOutput): string {
  const name = logGuid.slice(logGuid.indexOf('/') + 1);
  return index === undefined ? name : `${name}/${index}`;
}

/**
 * Prints the output of many containers as it was written, but never one's line inside another's. On a terminal each
 * line has its writer's name in front.
 */
export class LogPrinter {
  /** The unfinished line of each container's stream. */
  readonly #held = new Map<string, { entry: LogOutput; bytes: Buffer }>();
  /** Who has left a line unfinished there. */
  readonly #open = new Map<NodeJS.WriteStream, string>();
  #labelWidth = 0;
  #timer: NodeJS.Timeout | undefined;

  print(entry: LogOutput): void {
    const writer = `${entry.containerId} ${entry.stream}`;
    const data = Buffer.from(entry.data, 'base64');
    const earlier = this.#held.get(writer)?.bytes;
    const bytes = earlier ? Buffer.concat([earlier, data]) : data;
    const whole =
      bytes.length > MAX_HELD_BYTES && !data.includes(NEWLINE) ? bytes.length : bytes.lastIndexOf(NEWLINE) + 1;
    this.#held.delete(writer);
    if (whole > 0) this.#write(writer, entry, bytes.subarray(0, whole));
    if (whole === bytes.length) return;
    this.#held.set(writer, { entry, bytes: bytes.subarray(whole) });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), HOLD_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    for (const [writer, { entry, bytes }] of this.#held) this.#write(writer, entry, bytes);
    this.#held.clear();
  }

  #write(writer: string, entry: LogOutput, bytes: Buffer): void {
    // What a health command prints is not the app's own output.
    const to = entry.stream === 'stdout' && entry.source !== 'HEALTH' ? process.stdout : process.stderr;
    const open = this.#open.get(to);
    if (open !== undefined && open !== writer) to.write('\n');
    if (bytes.at(-1) === NEWLINE) this.#open.delete(to);
    else this.#open.set(to, writer);

    if (entry.stream === 'system') {
      const text = bytes.toString().trimEnd();
      to.write(
        to.isTTY ? `${this.#prefix(entry, to)}${paint('dim', text, to)}\n` : `skep: ${labelOf(entry)}: ${text}\n`,
      );
    } else if (to.isTTY) {
      const prefix = this.#prefix(entry, to);
      to.write((open === writer ? '' : prefix) + bytes.toString().replace(/\n(?!$)/g, () => `\n${prefix}`));
    } else {
      to.write(bytes);
    }
  }

  #prefix(entry: LogOutput, to: NodeJS.WriteStream): string {
    const label = labelOf(entry);
    this.#labelWidth = Math.max(this.#labelWidth, label.length);
    const colour = COLOURS[Buffer.from(label).reduce((sum, byte) => sum + byte, 0) % COLOURS.length]!;
    return paint(colour, `${label.padEnd(this.#labelWidth)} | `, to);
  }
}
