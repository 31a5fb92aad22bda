import { join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { stateFolder } from '../target.js';
import type { DaemonFlags } from './flags.js';

export function dataFolderOf({ dataDir }: DaemonFlags, command: string): string {
  return resolve(dataDir ?? join(stateFolder(), command));
}

/** Resolves at the first SIGINT or SIGTERM. One that comes a while later ends the process without more ado. */
export function stopRequested(): Promise<void> {
  // npm passes on the Ctrl-C that the terminal has also sent, so two signals close together are one request.
  const ECHO_MS = 1000;
  let firstAtMs: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (): void => {
      firstAtMs ??= performance.now();
      if (performance.now() - firstAtMs > ECHO_MS) process.exit(1);
      resolve();
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}

/**
 * On a machine with memory to spare, V8 lets a heap grow to four times what is in use before it collects. While a state
 * is loaded that is as it should be, since nearly all of the growth stays in use.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=20');
}
