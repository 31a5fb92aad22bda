// The server's facts in words that say what to do next.
import type { Missed } from '../../api/apps/runs.js';
import type { AppStatus, Crash, ServiceStatus } from '../../api/apps/status.js';
import type { BuildStatus } from '../../api/builds.js';
import { type Colour, paint, printable } from '../output/style.js';

const HINTS: [error: RegExp, hint: string][] = [
  [/^unable to communicate/, 'no cell is connected'],
  [/buildah/, 'install it on a cell, and restart that'],
  [/rootfs/, 'no cell can run its image or stack'],
  [/^insufficient resources/, 'skep cells shows what is free'],
  [/no placement tags/, 'the cells are reserved for tagged work'],
];

export function explainPlacement(error: string): string {
  const hint = HINTS.find(([pattern]) => pattern.test(error))?.[1];
  return hint ? `${error} (${hint})` : error;
}

export function withOutput(heading: string, lines: readonly string[]): string {
  return [heading, ...lines.map((line) => `  | ${printable(line)}`)].join('\n');
}

/** What ended an instance, and under it the last lines that it wrote. */
export function explainCrash(app: string, { service, index, reason, exitCode, lastLines }: Crash): string {
  const step = /^(APP|BUILD): Exited with status \d+$/.exec(reason)?.[1];
  let what = `crashed: ${printable(reason)}`;
  if (step === 'BUILD') what = `failed to build, with exit code ${exitCode}`;
  else if (step === 'APP') what = `exited with code ${exitCode}`;
  else if (exitCode === 0) what = 'exited with code 0, but a service must keep running';
  else if (exitCode !== undefined) what += ` (exit code ${exitCode})`;
  return withOutput(`${app}/${service} (instance ${index}) ${what}`, lastLines);
}

export function describeCounts({ desired, healthy, starting, waiting, crashed, stopping }: ServiceStatus): string {
  const others = Object.entries({ starting, waiting, crashed, stopping }).filter(([, number]) => number > 0);
  return [`${healthy}/${desired} healthy`, ...others.map(([state, number]) => `${number} ${state}`)].join(', ');
}

/** The counts, and what a rollout is doing about them. */
export function describeProgress(service: ServiceStatus): string {
  const { rollout, previous } = service;
  const old = previous > 0 ? `, ${previous} of another revision serving` : '';
  const notes = {
    waiting: `waiting for ${rollout?.waitingFor ?? 'the deploy'}`,
    canary: 'trying canaries',
    undoing: 'undoing',
    rolling: rollout?.waitingFor && `waiting for ${rollout.waitingFor}`,
    done: '',
  };
  const note = rollout && notes[rollout.phase];
  return describeCounts(service) + old + (note ? ` (${note})` : '');
}

export function describeBuild({ phase, cellId, reason, isRebuild }: BuildStatus): string {
  const where = phase === 'building' ? ` on ${cellId}` : '';
  return `${phase}${where}${isRebuild ? ' (again, since no copy was left)' : ''}${reason ? `: ${printable(reason)}` : ''}`;
}

/** What a deploy is doing besides its services. */
export function describeDeploy({ deploy, revisions }: AppStatus): string[] {
  const builds = (revisions.find(({ number }) => number === deploy?.revision)?.builds ?? [])
    .filter(({ phase }) => phase !== 'done')
    .map((build) => `the build of ${build.names.join(', ')}: ${describeBuild(build)}`);
  const jobs = (deploy?.jobs ?? []).map(({ name, run, waitingFor }) => {
    if (!run) return `${name}: waiting for ${waitingFor}`;
    return `${name}: ${run.state}${run.attempt ? ` (attempt ${run.attempt})` : ''}${run.reason ? `: ${printable(run.reason)}` : ''}`;
  });
  return [
    ...(deploy?.waitingFor && builds.length === 0 ? [`waiting for ${printable(deploy.waitingFor)}`] : []),
    ...builds,
    ...jobs,
  ];
}

export function colouredState(state: string): string {
  let colour: Colour = 'yellow';
  if (['healthy', 'running', 'succeeded', 'live'].includes(state)) colour = 'green';
  else if (['failed', 'crashed', 'degraded', 'unreachable'].includes(state)) colour = 'red';
  else if (['replaced', 'superseded', 'skipped'].includes(state)) colour = 'dim';
  return paint(colour, state);
}

export function describeTime(time: string): string {
  return `${time.slice(0, 19).replace('T', ' ')} UTC`;
}

export function describeMissed({ count, first, last }: Missed): string {
  return count === 1
    ? `missed ${describeTime(first)}`
    : `missed ${count} times, from ${describeTime(first)} to ${describeTime(last)}`;
}
