// The server's facts in words that say what to do next.
import type { Crash, ServiceStatus } from '../../api/apps/status.js';
import { printable } from '../output/style.js';

const HINTS: [error: RegExp, hint: string][] = [
  [/^unable to communicate/, 'no cell is connected'],
  [/rootfs/, 'no cell has its stack'],
  [/^insufficient resources/, 'skep cells shows what is free'],
  [/placement tag/, 'the cells are reserved for tagged work'],
];

export function explainPlacement(error: string): string {
  const hint = HINTS.find(([pattern]) => pattern.test(error))?.[1];
  return hint ? `${error} (${hint})` : error;
}

/** What ended an instance, and under it the last lines that it wrote. */
export function explainCrash(app: string, { service, index, reason, exitCode, lastLines }: Crash): string {
  const step = /^(APP|BUILD): Exited with status \d+$/.exec(reason)?.[1];
  let what = `crashed: ${printable(reason)}`;
  if (step === 'BUILD') what = `failed to build, with exit code ${exitCode}`;
  else if (step === 'APP') what = `exited with code ${exitCode}`;
  else if (exitCode === 0) what = 'exited with code 0, but a service must keep running';
  else if (exitCode !== undefined) what += ` (exit code ${exitCode})`;
  return [`${app}/${service} (instance ${index}) ${what}`, ...lastLines.map((line) => `  | ${printable(line)}`)].join(
    '\n',
  );
}

export function describeCounts({ desired, healthy, starting, waiting, crashed, stopping }: ServiceStatus): string {
  const others = Object.entries({ starting, waiting, crashed, stopping }).filter(([, number]) => number > 0);
  return [`${healthy}/${desired} healthy`, ...others.map(([state, number]) => `${number} ${state}`)].join(', ');
}
