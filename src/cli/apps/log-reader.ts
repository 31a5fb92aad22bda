import { once } from 'node:events';
import { isFiltered, type LogLine, type LogQuery, readLogs } from '../../api/apps/logs.js';
import type { ApiClient } from '../../client/api-client.js';
import { reconnecting } from '../reconnect.js';

const MAX_REMEMBERED_CONTAINERS = 100_000;

/** Reads logs across broken connections and repeated calls, without loss or repeat. */
export class LogReader {
  readonly #positions = new Map<string, number>();
  #sinceMs: number | undefined;

  constructor(
    private readonly client: ApiClient,
    private readonly query: LogQuery,
  ) {}

  read(options: { follow: boolean; reached: boolean; quiet?: boolean; signal?: AbortSignal }): AsyncGenerator<LogLine> {
    return reconnecting(() => this.#readOnce(options.follow, options.signal), options);
  }

  async *#readOnce(follow: boolean, signal: AbortSignal | undefined): AsyncGenerator<LogLine> {
    const openedMs = Date.now();
    const resumed = this.#sinceMs === undefined ? {} : { tail: undefined, sinceMs: this.#sinceMs };
    const query = { ...this.query, ...resumed, follow, after: Object.fromEntries(this.#positions) };
    let isUnderstood = !isFiltered(query);
    for await (const line of this.client.lines(readLogs, query, { signal })) {
      isUnderstood ||= line.kind === 'filtered';
      if (!isUnderstood) throw new Error('the server runs a skep too old for --since, --until and --grep: upgrade it');
      // Once the tail has been shown, asking for it again would skip what was written during a break.
      if (line.kind === 'caught-up' && this.query.tail !== undefined) this.#sinceMs ??= openedMs;
      if (line.kind === 'output') this.#remember(line.containerId, line.position);
      yield line;
    }
  }

  #remember(containerId: string, position: number): void {
    this.#positions.delete(containerId);
    this.#positions.set(containerId, position);
    if (this.#positions.size > MAX_REMEMBERED_CONTAINERS) this.#positions.delete(this.#positions.keys().next().value!);
  }
}

/** Resolves when the reader of stdout and stderr is ready for more. */
export async function outputDrained(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) if (stream.writableNeedDrain) await once(stream, 'drain');
}
