// Holds a container still for a moment. Whatever becomes of the cell, it runs again within the limit.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Clock } from '../platform/clock.js';
import { listFiles } from '../platform/files.js';
import type { Probe } from './health/probes.js';
import { needProgram, runScript, searchPath } from './programs.js';
import type { Sandbox } from './runtime/runtime.js';
import { deferred, nested } from './waiting.js';

/** `$1` holds the lines that end the pause. It goes first, so while it is there nothing has been resumed. */
const RESUME = 'lines=$(cat -- "$1"); rm -f -- "$1"; eval "$lines"; exit 0';
/** Its input ends when the cell is done, or dead. */
const WATCHDOG = `trap '' HUP INT TERM; echo; timeout -s KILL "$2" cat; ${RESUME}`;

export class PauseTooLong extends Error {}

/** For a machine on which the watchdog was killed together with the cell. */
export function endLeftPauses(folder: string): void {
  for (const name of listFiles(folder)) {
    spawnSync('/bin/sh', ['-c', RESUME, 'sh', join(folder, name)], { env: { PATH: searchPath() }, stdio: 'ignore' });
  }
}

export interface PauseOptions {
  /** In the folder that `endLeftPauses` is given. */
  file: string;
  limitMs: number;
  clock: Clock;
  signal: AbortSignal;
}

/** The pauses of one container. */
export class Pauses {
  #count = 0;
  #ended: Promise<void> | undefined;

  /** Resolves to the length of the pause, and only if the sandbox stood still for all of `work`. */
  async during(sandbox: Sandbox, options: PauseOptions, work: (signal: AbortSignal) => Promise<void>): Promise<number> {
    const { file, limitMs, clock } = options;
    needProgram('timeout', 'coreutils');
    writeFileSync(file, '', { mode: 0o600 });
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'skep-pause', file, String(limitMs / 1000)], {
      cwd: '/',
      env: { PATH: searchPath() },
      detached: true,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    watchdog.stdin.on('error', () => {});
    await once(watchdog, 'spawn');
    const exited = once(watchdog, 'exit');
    await Promise.race([once(watchdog.stdout, 'data'), exited]);

    const [ended, beganMs, undoing] = [deferred(), clock.monotonicMs(), [] as string[]];
    [this.#ended, this.#count] = [ended.promise, this.#count + 1];
    const note = (line: string): void => {
      if (!existsSync(file)) throw new PauseTooLong();
      appendFileSync(file, `${line}\n`);
      undoing.push(line);
    };
    let isWhole = false;
    try {
      await nested(options.signal, async (pause) => {
        void exited.then(() => pause.abort(new PauseTooLong()));
        await sandbox.pause(note, pause.signal);
        await work(pause.signal);
      });
      isWhole = existsSync(file) && watchdog.signalCode === null;
      if (!isWhole) throw new PauseTooLong();
    } finally {
      watchdog.stdin.end();
      await exited;
      // The watchdog may have been killed, or have resumed just before the last processes were stopped.
      if (!isWhole || watchdog.exitCode !== 0) {
        await runScript('exec /bin/sh', [], { input: undoing.join('\n') }).catch(() => {});
        await rm(file, { force: true }).catch(() => {});
      }
      this.#ended = undefined;
      ended.resolve();
    }
    return clock.monotonicMs() - beganMs;
  }

  /** The probe, which waits for a pause to end, and is run again if it failed during one. */
  excusing(probe: Probe): Probe {
    const run: Probe['run'] = async (signal) => {
      for (;;) {
        while (this.#ended) await this.#ended;
        const count = this.#count;
        const fault = await probe.run(signal);
        if (fault === undefined || count === this.#count || signal.aborted) return fault;
      }
    };
    return { ...probe, run };
  }
}
