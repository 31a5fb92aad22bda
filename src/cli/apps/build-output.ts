import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AppStatus } from '../../api/apps/status.js';
import type { BuildStatus } from '../../api/builds.js';
import type { ApiClient } from '../../client/api-client.js';
import type { Progress } from '../output/progress.js';
import { paint, printable } from '../output/style.js';
import { LogReader } from './log-reader.js';
import type { Goal } from './verdict.js';

const MAX_LINE_CHARACTERS = 64 * 1024;
/** For the last lines of a build whose end the status has already told. */
const CATCH_UP_MS = 2000;

/** Prints the output of each build that a deploy waits for, above the deploy's progress. */
export class BuildOutput {
  /** By the id of a run. */
  readonly #followed = new Map<string, Promise<void>>();
  readonly #done = new AbortController();

  constructor(
    private readonly client: ApiClient,
    private readonly goal: Goal,
    private readonly progress: Progress,
  ) {}

  notice({ revisions }: AppStatus): void {
    for (const build of revisions.find(({ number }) => number === this.goal.revision)?.builds ?? []) {
      const { run, phase, endedAt = this.goal.time } = build;
      if (run === undefined || phase === 'queued' || endedAt < this.goal.time || this.#followed.has(run)) continue;
      // The deploy goes on whatever becomes of its output.
      this.#followed.set(
        run,
        this.#follow(build, run).catch(() => {}),
      );
    }
  }

  async finish(): Promise<void> {
    const { signal } = this.#done;
    const patience = sleep(CATCH_UP_MS, undefined, { signal }).catch(() => {});
    await Promise.race([Promise.all(this.#followed.values()), patience]);
    this.#done.abort();
  }

  async #follow({ names, cellId, isRebuild }: BuildStatus, run: string): Promise<void> {
    const again = isRebuild ? ' again, since no copy of the last build is left' : '';
    this.progress.print(`Building ${names.join(', ')} on ${cellId}${again}`);
    const print = (line: string): void => this.progress.print(`${paint('dim', `  ${names[0]} |`)} ${printable(line)}`);
    const streams = new Map<string, { decoder: StringDecoder; rest: string }>();
    const entries = new LogReader(this.client, { run }).read({
      follow: true,
      reached: true,
      quiet: true,
      signal: this.#done.signal,
    });
    for await (const entry of entries) {
      if (entry.kind === 'complete') break;
      if (entry.kind !== 'output') continue;
      const { decoder, rest } = streams.get(entry.stream) ?? { decoder: new StringDecoder(), rest: '' };
      const lines = (rest + decoder.write(Buffer.from(entry.data, 'base64'))).split(/\r*\n/);
      streams.set(entry.stream, { decoder, rest: lines.at(-1)!.length > MAX_LINE_CHARACTERS ? '' : lines.pop()! });
      // Of a progress bar that redraws itself, only its last state.
      for (const line of lines) if (line !== 'Exit status 0') print(line.slice(line.lastIndexOf('\r') + 1));
    }
    for (const { rest } of streams.values()) if (rest !== '') print(rest);
  }
}
