import type { LogOutput } from '../../../api/logs.js';

export const KEPT_LINES = 5000;
const MAX_LINE_LENGTH = 4000;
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

  add({ containerId, position, timeMs, logGuid, index, stream, data }: LogOutput): void {
    const key = `${containerId} ${stream}`;
    const state = this.#streams.get(key) ?? { decoder: new TextDecoder() };
    remember(this.positions, containerId, position);
    remember(this.#streams, key, state);
    const name = logGuid.slice(logGuid.indexOf('/') + 1);
    const writer = index === undefined ? name : `${name}/${index}`;
    const bytes = Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0));
    for (const piece of state.decoder.decode(bytes, { stream: true }).match(/[^\n]*\n|[^\n]+/g) ?? []) {
      if (!state.open) this.lines.push((state.open = { id: ++this.#lastId, timeMs, writer, stream, text: '' }));
      const text = state.open.text + piece.replace('\n', '');
      state.open.text = text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text;
      if (piece.endsWith('\n')) state.open = undefined;
    }
    if (this.lines.length > KEPT_LINES * 1.2) this.lines = this.lines.slice(-KEPT_LINES);
  }
}
