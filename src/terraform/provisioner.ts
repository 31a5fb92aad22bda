import { randomUUID } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogLine } from '../api/apps/logs.js';
import { cancelRun, type Run, startRun, watchRun } from '../api/apps/runs.js';
import { ApiClient } from '../client/api-client.js';
import { AttributeError, defineProvisioner, field, type Provisioner } from '../plugin/index.js';
import { targetOf, targetSettings } from './connection.js';
import type { Tools } from './tools.js';

/** The end of the output may come after the exit code. */
const LAST_OUTPUT_PATIENCE_MS = 12_000;
const MAX_LINE_LENGTH = 64 * 1024;

type Output = (line: string) => Promise<void>;

/** Turns a run's output, which comes in pieces of any size, into lines. */
class LinePrinter {
  readonly #streams = new Map<string, { decoder: StringDecoder; rest: string }>();

  constructor(private readonly output: Output) {}

  async print(entries: AsyncIterable<LogLine>, until: LogLine['kind']): Promise<void> {
    for await (const entry of entries) {
      if (entry.kind === until) return;
      if (entry.kind !== 'output' || entry.stream === 'system') continue;
      const stream = this.#streams.get(entry.stream) ?? { decoder: new StringDecoder(), rest: '' };
      this.#streams.set(entry.stream, stream);
      const lines = (stream.rest + stream.decoder.write(Buffer.from(entry.data, 'base64'))).split(/\r?\n/);
      stream.rest = lines.at(-1)!.length > MAX_LINE_LENGTH ? '' : lines.pop()!;
      for (const line of lines) await this.output(line);
    }
  }

  async flush(): Promise<void> {
    for (const { rest } of this.#streams.values()) if (rest) await this.output(rest);
  }
}

async function awaitEnd(runs: AsyncIterable<Run>, output: Output): Promise<Run> {
  let waitingFor: string | undefined;
  for await (const run of runs) {
    if (run.endedAt) return run;
    if (run.reason && run.reason !== waitingFor) await output(`waiting for room: ${run.reason}`);
    waitingFor = run.reason;
  }
  throw new Error('the server no longer has a record of the task');
}

async function follow(tools: Tools, client: ApiClient, id: string, output: Output, stop: AbortSignal): Promise<Run> {
  const [printer, read, done] = [new LinePrinter(output), tools.runOutput(client, id), new AbortController()];
  const signal = AbortSignal.any([stop, done.signal]);
  const printed = printer.print(read({ follow: true, signal }), 'complete').then(
    () => true,
    () => false,
  );
  try {
    const runs = tools.reconnecting(() => client.lines(watchRun, { id }, { signal }), signal);
    const run = await awaitEnd(runs, output);
    await Promise.race([
      printed,
      sleep(run.exitCode === undefined ? 0 : LAST_OUTPUT_PATIENCE_MS, undefined, { signal }),
    ]);
    done.abort();
    if (!(await printed)) await printer.print(read({ follow: false, signal: stop }), 'caught-up');
    await printer.flush();
    return run;
  } finally {
    done.abort();
  }
}

export function skepProvisioner(tools: Tools): Provisioner {
  return defineProvisioner({
    schema: {
      ...targetSettings,
      command: field.string({ description: 'A line for sh -c.' }),
      app: field.string({ description: 'APP or APP/NAME: the code and environment to run in, or alone a job to run.' }),
    },
    validate({ command, app }) {
      if (!command?.trim() && !app) throw new AttributeError('command', 'is required, unless app names a job');
    },
    async apply({ command, app: subject, ...settings }, { output, signal }) {
      const client = new ApiClient(targetOf(settings, tools));
      const id = randomUUID();
      const [app, name] = subject ? subject.split(/\/(.*)/s) : [];
      await client.call(startRun, { id, app, name, command: command ? ['/bin/sh', '-c', command] : undefined });
      const run = await follow(tools, client, id, output, signal).catch(async (error: unknown) => {
        if (!signal.aborted) throw error;
        await client.call(cancelRun, { id });
        return undefined;
      });
      if (!run || run.state === 'cancelled') throw new Error('the task was cancelled');
      if (run.state === 'succeeded') return;
      throw new Error(run.exitCode ? `the task exited with code ${run.exitCode}` : `the task failed: ${run.reason}`);
    },
  });
}
