import { fstatSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogLine } from '../../api/apps/logs.js';
import type { Run } from '../../api/apps/runs.js';
import { LOSS_NOTICE, type LogOutput } from '../../api/logs.js';
import type { ApiClient } from '../../client/api-client.js';
import { note, printable } from '../output/style.js';
import { LogReader, outputDrained } from './log-reader.js';

/** How long a cancelled process gets to say its last words, and an absent cell to hand over the last output. */
const LAST_OUTPUT_PATIENCE_MS = 12_000;
const REOPEN_PAUSE_MS = 1000;
const TOLD_BY_THE_OUTCOME = /^(Exit status \d+\n$|failed-creating-process: )/;

/** Prints the output of one attached run from the moment it is made, and knows whether that was all of it. */
export class RunOutput {
  readonly #reader: LogReader;
  readonly #done = new AbortController();
  readonly #following: Promise<boolean>;
  #hasGap = false;
  #patience: NodeJS.Timeout | undefined;

  constructor(client: ApiClient, id: string) {
    this.#reader = new LogReader(client, { run: id, attached: true });
    this.#following = this.#follow();
  }

  /** Prints the rest, which may come after the run's end. Resolves to whether nothing is missing. */
  async finish(run: Run): Promise<boolean> {
    // A cancelled process has yet to be stopped.
    const hasMore = run.cellId !== undefined && (run.exitCode !== undefined || run.state === 'cancelled');
    this.#patience = setTimeout(() => this.close(), hasMore ? LAST_OUTPUT_PATIENCE_MS : 0);
    const gotToEnd =
      (await this.#following) || (await this.#print(this.#reader.read({ follow: false, reached: true }), 'caught-up'));
    if (!gotToEnd) note(`the cell ${run.cellId} is not connected, so output may be missing`);
    return gotToEnd && !this.#hasGap;
  }

  close(): void {
    clearTimeout(this.#patience);
    this.#patience = undefined;
    this.#done.abort();
  }

  /** The run waits for this reader, so it comes back however its stream ends. */
  async #follow(): Promise<boolean> {
    const { signal } = this.#done;
    while (!signal.aborted) {
      const lines = this.#reader.read({ follow: true, reached: true, quiet: true, signal });
      if (await this.#print(lines, 'complete').catch(() => false)) return true;
      await sleep(REOPEN_PAUSE_MS, undefined, { signal }).catch(() => {});
    }
    return false;
  }

  async #print(lines: AsyncIterable<LogLine>, end: 'complete' | 'caught-up'): Promise<boolean> {
    let isAway = false;
    for await (const line of lines) {
      if (line.kind === 'output') this.#printEntry(line);
      isAway ||= line.kind === 'cell-away';
      if (line.kind === end) return end === 'complete' || !isAway;
      await outputDrained();
    }
    return false;
  }

  #printEntry({ stream, source, data }: LogOutput): void {
    this.#patience?.refresh();
    const bytes = Buffer.from(data, 'base64');
    // A build's chatter must not end up in `skep run app/report > file`.
    if (stream === 'stdout' && source !== 'BUILD') return writeStdout(bytes);
    if (stream !== 'system') return void process.stderr.write(bytes);
    const line = bytes.toString();
    this.#hasGap ||= line.startsWith(LOSS_NOTICE);
    if (!TOLD_BY_THE_OUTCOME.test(line)) note(printable(line.trimEnd()));
  }
}

/** Node's own stream for a file takes a write that filled the disk halfway for a whole one. */
function writeStdout(bytes: Buffer): void {
  if (!fstatSync(process.stdout.fd).isFile()) return void process.stdout.write(bytes);
  try {
    writeFileSync(process.stdout.fd, bytes);
  } catch (error) {
    process.stdout.emit('error', error);
  }
}
