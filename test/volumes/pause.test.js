// A pause ends whatever becomes of the cell, and no health check holds it against the instance.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { endLeftPauses, Pauses, PauseTooLong } from '../../src/cell/pause.js';
import { stopAll } from '../../src/cell/runtime/process/stopping.js';
import { statOf } from '../../src/cell/runtime/shim/proc.js';
import { systemClock } from '../../src/platform/clock.js';
import { ROOT, sandbox } from '../support/cluster.js';

const { signal } = new AbortController();

function aWorkload() {
  const folder = sandbox().scratch();
  const { pid } = spawn('sleep', ['600'], { cwd: folder });
  const find = async () => ({ live: [statOf(pid)], vanished: 0 });
  const work = { pause: (note, paused) => stopAll(find, note, systemClock, paused) };
  const pauses = new Pauses();
  return {
    ...{ pid, folder, pauses },
    isStopped: () => /\) T /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')),
    pause: (limitMs, during) =>
      pauses.during(work, { file: join(folder, 'pause'), limitMs, clock: systemClock, signal }, during),
  };
}

test('work that outlasts the limit fails, even if it pays no heed', async () => {
  const { pause, isStopped, folder } = aWorkload();
  await expect(pause(100, () => expect.poll(() => readdirSync(folder)).toEqual([]))).rejects.toThrow(PauseTooLong);
  expect(isStopped()).toBe(false);
});

test('a check that fails because of a pause is run again after it', async () => {
  const { pause, pauses, isStopped } = aWorkload();
  const answers = [];
  const probe = pauses.excusing({ run: () => new Promise((resolve) => answers.push(resolve)) });
  const found = probe.run(signal);
  await pause(60_000, async () => {
    answers[0]('timed out');
    await new Promise(setImmediate);
    expect([isStopped(), answers.length]).toEqual([true, 1]);
  });
  await expect.poll(() => answers.length).toBe(2);
  answers[1]('refused');
  expect([await found, isStopped()]).toEqual(['refused', false]);
});

test('a cell that is killed in a pause leaves nothing stopped', async () => {
  const { pid, folder, isStopped } = aWorkload();
  const contents = `import { Pauses } from './src/cell/pause.ts';
    import { systemClock as clock } from './src/platform/clock.ts';
    const sandbox = { pause: async (note) => (note('kill -CONT ${pid}'), process.kill(${pid}, 'SIGSTOP')) };
    const options = { file: '${folder}/pause', limitMs: 600_000, clock, signal: new AbortController().signal };
    new Pauses().during(sandbox, options, () => new Promise(() => console.log('paused')));`;
  const outfile = join(folder, 'cell.cjs');
  await build({ stdin: { contents, resolveDir: ROOT }, bundle: true, platform: 'node', outfile });
  const cell = spawn(process.execPath, [outfile], { detached: true });
  onTestFinished(() => cell.kill('SIGKILL'));
  await once(cell.stdout, 'data');
  await expect.poll(isStopped).toBe(true);
  process.kill(-cell.pid, 'SIGKILL');
  await expect.poll(isStopped).toBe(false);
});

test('a cell that starts ends a pause whose watchdog died too', async () => {
  const { pid, folder, isStopped } = aWorkload();
  process.kill(pid, 'SIGSTOP');
  await expect.poll(isStopped).toBe(true);
  writeFileSync(join(folder, 'pause'), `kill -CONT ${pid}\n`);
  endLeftPauses(folder);
  expect([isStopped(), readdirSync(folder)]).toEqual([false, []]);
});
