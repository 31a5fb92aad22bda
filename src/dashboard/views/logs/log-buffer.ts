import { LONGEST_LINE, writerOf } from '../../../api/log-text.js';
import type { LogOutput } from '../../../api/logs.js';

export const KEPT_LINES = 25_000;
const KEPT_CHARACTERS = 20_000_000;
const MAX_WRITERS = 20_000;

export interface Line {
  readonly id: number;
  readonly timeMs: number;
  /** `web/0` for an instance, `migrate` for a run. */
  readonly writer: string;
  readonly stream: LogOutput['stream'];
  text: string;
}

function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > MAX_WRITERS) map.delete(map.keys().next().value!);
}

/** Turns pieces of output, which may end inside a line or a character, into the last so many lines. */
export class LogBuffer {
  lines: Line[] = [];
  /** How far each container has been read. */
  readonly positions = new Map<string, number>();
  readonly #streams = new Map<string, { decoder: TextDecoder; open?: Line }>();
  #lastId = 0;
  #characters = 0;

  /** Gives the number of lines that it began. */
  add(output: LogOutput): number {
    const { containerId, position, timeMs, stream, data } = output;
    const key = `${containerId} ${stream}`;
    const state = this.#streams.get(key) ?? { decoder: new TextDecoder() };
    remember(this.positions, containerId, position);
    remember(this.#streams, key, state);
    const [writer, idBefore] = [writerOf(output), this.#lastId];
    const bytes = Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0));
    for (const piece of state.decoder.decode(bytes, { stream: true }).match(/[^\n]*\n|[^\n]+/g) ?? []) {
      if (!state.open) this.lines.push((state.open = { id: ++this.#lastId, timeMs, writer, stream, text: '' }));
      state.open.text += piece.replace('\n', '');
      this.#characters += piece.length;
      if (piece.endsWith('\n') || state.open.text.length > LONGEST_LINE) state.open = undefined;
    }
    if (this.lines.length > KEPT_LINES * 1.2 || this.#characters > KEPT_CHARACTERS * 1.2) this.#dropOldest();
    return this.#lastId - idBefore;
  }

  #dropOldest(): void {
    let first = this.lines.length;
    for (this.#characters = 0; first > 0 && this.#characters < KEPT_CHARACTERS;) {
      if (this.lines.length - first === KEPT_LINES) break;
      this.#characters += this.lines[--first]!.text.length;
    }
    this.lines = this.lines.slice(first);
  }
}
