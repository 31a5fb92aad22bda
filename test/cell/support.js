import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { startCell } from '../../src/cell/cell.js';
import { DEFAULT_USER } from '../../src/model/conventions.js';
import { systemClock } from '../../src/platform/clock.js';
import { NO_REGISTRY, sandbox } from '../support/cluster.js';
import { fakeServer } from '../support/fake-server.js';

export const IS_ROOT = process.getuid() === 0;

export const run = (path, args, more) => ({ runAction: { path, args, user: DEFAULT_USER, ...more } });
export const sh = (script, more) => run('sh', ['-c', script], more);
export const serial = (...actions) => ({ serialAction: { actions } });
export const parallel = (...actions) => ({ parallelAction: { actions } });
export const codependent = (...actions) => ({ codependentAction: { actions } });
export const attempt = (action) => ({ tryAction: { action } });
export const timeout = (ms, action) => ({ timeoutAction: { timeoutMs: BigInt(ms), action } });
export const download = (from, more) => ({ downloadAction: { from, to: '.', user: DEFAULT_USER, ...more } });
/** A line of shell that waits for a file. */
export const awaitFile = (path) => `until [ -e ${path} ]; do sleep 0.02; done`;

export function recordingLogger() {
  const lines = [];
  const write = (_, message) => void lines.push(message);
  const logger = { lines, debug() {}, info: write, warn: write, error: write, child: () => logger };
  return logger;
}

export function textOf(path) {
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}

/** Waits for a workload to write a pid into the file. */
export async function pidIn(path) {
  await expect.poll(() => textOf(path)).toMatch(/\n$/);
  return Number(textOf(path));
}

/** A stand-in server, a folder for evidence, and a way to start cells in this process. */
export async function cellBench() {
  const box = sandbox(null);
  const server = await fakeServer();
  const cells = [];
  const logger = recordingLogger();
  const dataFolder = join(box.folder, 'cell');
  onTestFinished(async () => {
    for (const cell of cells) await cell.stop({ stopWorkloads: false });
    await box.close();
    server.close();
  });
  async function start(options) {
    const target = () => ({ urls: [server.url] });
    const fixed = { labels: {}, tags: [], stacks: { host: 'host' }, clock: systemClock, defaultRegistry: NO_REGISTRY };
    cells.push(await startCell({ ...fixed, dataFolder, target, logger, ...options }));
    await cells.at(-1).ready;
    return cells.at(-1);
  }
  return { box, server, logger, dataFolder, start, scratch: box.scratch() };
}

export async function runningCell(options) {
  const bench = await cellBench();
  return { ...bench, cell: await bench.start(options) };
}
