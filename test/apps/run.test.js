import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive, sandbox } from '../support/cluster.js';
import { apply, cluster, statusOf, writeFiles } from './support.js';

const sh = (script) => ['run', '--', 'sh', '-c', script];

test('run keeps output as it was written, and exits with the status', async () => {
  const box = sandbox();
  await box.dev();
  expect(await box.skep(sh('echo hi; exit 3'))).toMatchObject({ code: 3, stdout: 'hi\n', stderr: '' });
  expect(await box.skep(sh("printf 'a\\n\\nb\\r\\303\\274'; printf oops >&2"))).toMatchObject({
    code: 0,
    stdout: 'a\n\nb\rü',
    stderr: 'oops',
  });
  const lines = Array.from({ length: 100_000 }, (_, at) => `${at + 1}\n`).join('');
  expect((await box.skep(['run', '--', 'seq', '100000'])).stdout === lines).toBe(true);
  const missing = await box.skep(['run', '--', 'no-such-program']);
  expect([missing.code, missing.stderr]).toEqual([127, expect.stringContaining('no-such-program')]);
});

test("a job runs, and so does a command in a service's code and environment", async () => {
  const box = sandbox();
  await box.dev();
  writeFiles(box, { 'code/name': 'shop\n' });
  await apply(box, {
    env: { STAGE: 'test' },
    services: { web: { source: 'code', command: 'serve', instances: 0, env: { OWN: 'web' } } },
    jobs: { report: { source: 'code', build: 'echo building', command: 'cat name; exit 4' } },
  });
  expect(await box.skep(['run', 'shop/report'])).toMatchObject({ code: 4, stdout: 'shop\n', stderr: 'building\n' });
  expect((await statusOf(box)).jobs).toMatchObject([{ name: 'report', lastRun: { state: 'failed', exitCode: 4 } }]);
  expect((await box.skep(['run', 'shop/web', '--', 'sh', '-c', 'echo $STAGE $OWN $(cat name)'])).stdout).toBe(
    'test web shop\n',
  );
  expect((await box.skep(['run', 'shop/web'])).stderr).toContain('web is a service');
  expect((await box.skep(['run', 'shop/repot'])).stderr).toContain('It has report');
});

test('Ctrl-C cancels a run, and so does a closed pipe', async () => {
  const box = sandbox();
  await box.dev();
  const run = box.start(sh("trap 'echo bye; exit' TERM; echo $$; while :; do sleep 0.1; done"));
  await expect.poll(() => run.output.stdout).toMatch(/\n/);
  expect(await run.stop('SIGINT')).toMatchObject({ code: 130, stdout: expect.stringMatching(/^\d+\nbye\n$/) });

  const piped = box.start(sh('while :; do echo $$; sleep 0.05; done'));
  await expect.poll(() => piped.output.stdout).toMatch(/\n/);
  piped.child.stdout.destroy();
  await expect.poll(() => isAlive(parseInt(piped.output.stdout))).toBe(false);
});

test('a run waits for a cell, and survives the death of server and cell', async () => {
  const box = sandbox();
  const { server } = await cluster(box);
  const scratch = box.scratch();
  const run = box.start(
    sh(`cd ${scratch}; echo $$ | tee -a starts; until [ -e gate ]; do sleep 0.05; done; echo late; exit 5`),
  );
  await expect.poll(() => run.output.stderr).toContain('waiting for room');
  const cell = await box.cell(server, 'a');
  await expect.poll(() => run.output.stdout).toMatch(/\n/);
  const early = run.output.stdout;

  await Promise.all([server.stop('SIGKILL'), cell.stop('SIGKILL')]);
  writeFiles(box, { 'scratch/gate': '' });
  await expect.poll(() => isAlive(parseInt(early))).toBe(false);
  await server.restart();
  await cell.restart();
  expect(await run.exited).toMatchObject({ code: 5, stdout: `${early}late\n` });
  expect(readFileSync(join(scratch, 'starts'), 'utf8')).toBe(early);
});
