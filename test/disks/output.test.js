// What becomes of output when its reader is slow, its cell is down, or the disk is full.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply, cluster } from '../apps/support.js';
import { awaitFile } from '../cell/support.js';
import { sandbox } from '../support/cluster.js';
import { bytesIn, cellOn, MIB, smallDisk } from './support.js';

const sh = (script) => ['run', '--', 'sh', '-c', script];
const digest = (text) => createHash('sha256').update(text).digest('hex');
const digestOfSeq = (lines) =>
  execFileSync('sh', ['-c', `seq ${lines} | sha256sum`], { encoding: 'utf8' }).slice(0, 64);

function filesOf(cellFolder) {
  return readdirSync(join(cellFolder, 'processes'), { recursive: true }).map((file) => join('processes', file));
}
const piecesOf = (cellFolder) => filesOf(cellFolder).filter((file) => file.includes('~stdout~'));

test('an attached run waits for a slow caller, and gives every byte through a small disk and two kills', async (context) => {
  const box = sandbox();
  const { server } = await cluster(box);
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 48 });
  const cell = await cellOn(box, disk, server, 'a');
  const [lines, ended] = [12_000_000, join(box.scratch(), 'ended')];
  const run = box.start(sh(`seq ${lines}; touch ${ended}`));
  await expect.poll(() => run.output.stdout.length).toBeGreaterThan(0);

  run.child.stdout.pause();
  await expect.poll(() => piecesOf(join(disk.path, 'a')).length).toBe(8);
  await server.stop('SIGKILL');
  await server.restart();
  run.child.stdout.resume();
  await expect.poll(() => run.output.stdout.length).toBeGreaterThan(25 * MIB);
  run.child.stdout.pause();
  await cell.stop('SIGKILL');
  await cell.restart();
  expect(existsSync(ended)).toBe(false);
  run.child.stdout.resume();

  const { code, stdout, stderr } = await run.exited;
  expect({ code, stderr, digest: digest(stdout) }).toMatchObject({ code: 0, digest: digestOfSeq(lines) });
});

test.for(['tmpfs', 'ext4'])('an attached run waits while its %s is full, and loses nothing', async (type, context) => {
  const box = sandbox();
  const { server } = await cluster(box);
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 64, type });
  const cell = await cellOn(box, disk, server, 'a');
  const gate = join(box.scratch(), 'gate');
  const run = box.start(sh(`echo 1; ${awaitFile(gate)}; seq 2 400000`));
  await expect.poll(() => run.output.stdout).toBe('1\n');
  disk.fill();
  writeFileSync(gate, '');
  await expect.poll(() => cell.output.stderr).toContain('cannot be written: the disk is full');
  disk.empty();
  const { code, stdout, stderr } = await run.exited;
  expect({ code, stderr, digest: digest(stdout) }).toMatchObject({ code: 0, digest: digestOfSeq(400_000) });
});

test('a run whose output is lost all the same fails, and says so', async () => {
  const box = sandbox();
  const { cells } = await cluster(box, 'a');
  const gate = join(box.scratch(), 'gate');
  const run = box.start(sh(`echo first; ${awaitFile(gate)}; seq 500000`));
  await expect.poll(() => run.output.stdout).toBe('first\n');
  await cells[0].stop('SIGKILL');
  writeFileSync(gate, '');
  await expect.poll(() => piecesOf(cells[0].dataDir).length).toBeGreaterThan(2);
  rmSync(join(cells[0].dataDir, piecesOf(cells[0].dataDir).sort()[0]));
  await cells[0].restart();
  const { code, stderr } = await run.exited;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Some output is lost[^]*its output is not complete/)]);
});

test("a run fails if its caller's own disk is full", async (context) => {
  const box = sandbox();
  await cluster(box, 'a');
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 1 });
  const via = ['sh', '-c', `exec "$@" >${disk.path}/dump`, 'sh'];
  const { code, stderr } = await box.skep(['run', '--', 'head', '-c', String(MIB + 1), '/dev/zero'], { via });
  expect([code, stderr]).toEqual([1, expect.stringContaining('cannot write the output: the disk is full')]);
});

test('while a cell is down, a service runs on and its output is bounded; then the log says what is missing', async () => {
  const box = sandbox();
  const server = await box.server('--lost-after', '1s');
  box.env.SKEP_SERVER = server.url;
  const cell = await box.cell(server, 'a');
  const scratch = box.scratch();
  const flood = `head -c 150M /dev/zero; echo; echo last; touch ${scratch}/done`;
  const command = `echo first; ${awaitFile(`${scratch}/gate`)}; ${flood}; exec sleep 600`;
  await apply(box, { services: { web: { command } } });
  await cell.stop('SIGKILL');
  writeFileSync(join(scratch, 'gate'), '');
  await expect.poll(() => existsSync(join(scratch, 'done'))).toBe(true);
  expect(bytesIn(join(cell.dataDir, 'processes'))).toBeLessThan(65 * MIB);

  await expect.poll(async () => (await box.skep(['cells'])).stdout).toContain('lost');
  expect((await box.skep(['logs', 'shop'])).stderr).toContain('the cell a is not connected, so its output is missing');
});

test('on a full disk a service runs on, and its log says at once that output is lost', async (context) => {
  const box = sandbox();
  const { server } = await cluster(box);
  const disk = await smallDisk(context, box, 'disk', { mebibytes: 48 });
  await cellOn(box, disk, server, 'a');
  const scratch = box.scratch();
  const steps = [`echo first`, awaitFile(`${scratch}/full`), 'seq 100000', `touch ${scratch}/printed`];
  const command = [...steps, awaitFile(`${scratch}/free`), 'echo last', 'exec sleep 600'].join('; ');
  await apply(box, { services: { web: { command } } });
  const logs = () => box.skep(['logs', 'shop']);
  await expect.poll(async () => (await logs()).stdout).toBe('first\n');

  disk.fill();
  writeFileSync(join(scratch, 'full'), '');
  await expect.poll(() => existsSync(join(scratch, 'printed'))).toBe(true);
  await expect.poll(async () => (await logs()).stderr).toContain('Some output is lost: the cell could not write it');
  disk.empty();
  writeFileSync(join(scratch, 'free'), '');
  await expect.poll(async () => (await logs()).stdout).toMatch(/^first\n[^]*last\n$/);
  expect((await logs()).stderr).toContain('Some output is lost');
});
