import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { cellBench, sh } from '../cell/support.js';
import { BUSYBOX, makeRoot } from './images.js';
import { ownCgroups } from './isolated.js';

export const rootFs = 'preloaded:busybox';
export const EVERYWHERE = [{ protocol: 'all', destinations: ['0.0.0.0/0'] }];

export const system = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' });

/** A folder for the tests of one file, with a busybox root in it. */
export function sharedFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'skep-test-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return { folder, root: makeRoot(join(folder, 'root')) };
}

/** A cell with the stack `busybox`, whose containers are stopped when the test ends. */
export async function containerCell(root, options) {
  const bench = await cellBench();
  let cell;
  const start = async (more) =>
    (cell = await bench.start({ stacks: { busybox: root }, busybox: BUSYBOX, ...options, ...more }));
  bench.server.forgets = true;
  onTestFinished(() => cell?.stop({ stopWorkloads: true }));
  await start();
  let tasks = 0;
  /** Runs a script, or the `action` among the fields, as a task. Resolves to its outcome and its output. */
  async function task(script, fields) {
    const id = `task-${++tasks}`;
    const outcome = await bench.server.runTask(id, { rootFs, action: sh(script), ...fields });
    return { ...outcome, ...(await bench.server.output(id)) };
  }
  return { ...bench, task, restart: (more) => cell.stop({ stopWorkloads: false }).then(() => start(more)) };
}

/** Everything on the machine that a container of these cells could have left. */
export function leftovers(...dataFolders) {
  const devices = readdirSync('/sys/block').filter((name) => name.startsWith('loop'));
  const backing = (name) => system('sh', '-c', `cat /sys/block/${name}/loop/backing_file 2>/dev/null; true`);
  return [
    ...ownCgroups().flatMap((folder) => readdirSync(folder).filter((name) => name.startsWith('skep'))),
    ...(system('ip', '-brief', 'link').match(/^skep\w+/gm) ?? []),
    ...(system('nft', 'list', 'tables').match(/.+/g) ?? []),
    ...dataFolders.flatMap((folder) => [
      ...readdirSync(join(folder, 'sandboxes')),
      ...[...readFileSync('/proc/self/mounts', 'utf8').split('\n'), ...devices.map(backing)].filter(
        (line) => line.includes(folder) || line.startsWith('overlay /proc'),
      ),
    ]),
  ];
}
