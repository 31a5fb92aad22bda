import { spawnSync } from 'node:child_process';
import { appendFileSync, chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bootId } from '../../src/cell/machine.js';
import { tgzOf } from '../support/archives.js';
import { isAlive } from '../support/cluster.js';
import { attempt, awaitFile, cellBench, download, IS_ROOT, pidIn, serial, sh, textOf, timeout } from './support.js';

const NOBODY = 65_534;
const built = mkdtempSync(join(tmpdir(), 'skep-cell-'));
const program = join(built, 'cell.mjs');

beforeAll(async () => {
  chmodSync(built, 0o755);
  await build({
    entryPoints: [join(import.meta.dirname, 'cell-process.js')],
    outfile: program,
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: { js: "import { createRequire as from } from 'node:module'; const require = from(import.meta.url);" },
  });
});
afterAll(() => rmSync(built, { recursive: true }));

async function killableCell({ uid, runAs } = {}) {
  const bench = await cellBench();
  const dataFolder = join(bench.box.scratch('data'), 'cell');
  const args = [JSON.stringify({ url: bench.server.url, dataFolder, runAs })];
  let cell;
  const start = async () => (cell = await bench.box.daemon(args, { program, uid, gid: uid }));
  await start();
  const touch = (name) => writeFileSync(join(bench.scratch, name), '');
  return { ...bench, dataFolder, start, touch, kill: () => cell.stop('SIGKILL') };
}

const canDropRoot = IS_ROOT && spawnSync(process.execPath, ['-v'], { uid: NOBODY }).status === 0;

describe.each([
  { name: 'a cell that runs work as itself', possible: true },
  { name: 'a root cell that runs work as nobody', runAs: 'nobody', possible: IS_ROOT },
  { name: 'a cell without root', uid: NOBODY, possible: canDropRoot },
])('after kill -9 of $name', ({ possible, ...how }) => {
  test.skipIf(!possible)('it adopts what runs, learns what ended, and repeats nothing', async () => {
    const { server, scratch, kill, start, touch } = await killableCell(how);
    server.routes.set('/a', (_, response) => response.end(tgzOf([{ path: 'dir/file', content: 'c', mode: 0o600 }])));
    const waiting = `echo $$ >${scratch}/task; printf a; ${awaitFile(`${scratch}/go`)}; printf b >/dev/stdout`;
    const steps = [
      download(`${server.url}/a`),
      sh(`echo >>${scratch}/runs`),
      sh(waiting),
      sh('cat dir/file; id -u >>out; exit 3'),
    ];
    const policy = { files: [{ path: 'out', content: 'uid ' }] };
    server.startTask('t', { action: serial(...steps), resultFile: 'out', policy });
    const service = { action: sh(`echo $$ >>${scratch}/service; exec sleep 600`), ports: [80] };
    server.startInstance('kept', service);
    const monitor = sh(`test ! -e ${scratch}/sick`);
    server.startInstance('checked', {
      action: sh('sleep 600'),
      monitor,
      policy: { startupIntervalMs: 50, monitorIntervalMs: 100 },
    });
    const [task, kept] = [await pidIn(join(scratch, 'task')), await pidIn(join(scratch, 'service'))];
    const [before] = [await server.running('kept'), await server.running('checked')];
    await expect.poll(async () => (await server.output('t')).stdout).toBe('a');

    await kill();
    touch('go');
    await expect.poll(() => isAlive(task)).toBe(false);
    await start();
    server.startInstance('kept', service);

    const uid = how.uid || how.runAs ? NOBODY : process.getuid();
    expect(await server.outcome('t')).toMatchObject({ exitCode: 3, result: `uid ${uid}\n`, retryable: false });
    expect((await server.output('t')).stdout).toBe('abc');
    expect([textOf(join(scratch, 'runs')), server.requests.length]).toEqual(['\n', 1]);
    expect(server.messages.findLast(({ kind }) => kind === 'hello').containers).toContainEqual(before);
    touch('sick');
    expect((await server.outcome('checked')).reason).toMatch(/^Instance became unhealthy/);
    expect([isAlive(kept), textOf(join(scratch, 'service'))]).toEqual([true, `${kept}\n`]);
    expect(await server.stop('kept')).toMatchObject({ stopped: true, exitCode: 143 });
    expect(isAlive(kept)).toBe(false);
  });
});

test('however a kill -9 falls among starting tasks, each runs exactly once', async () => {
  const { server, scratch, kill, start } = await killableCell();
  const ids = Array.from({ length: 40 }, (_, at) => `task-${at}`);
  const ran = () => textOf(join(scratch, 'ran')).split('\n').slice(0, -1);
  const order = () => ids.forEach((id) => server.startTask(id, { action: sh(`echo ${id} >>${scratch}/ran`) }));
  for (const count of [1, 15]) {
    order();
    await expect.poll(() => ran().length, { interval: 1 }).toBeGreaterThanOrEqual(count);
    await kill();
    await start();
  }
  order();
  expect((await Promise.all(ids.map(server.outcome))).filter(({ failed }) => failed)).toEqual([]);
  expect(ran().sort()).toEqual(ids.toSorted());
});

test('a stop and a timeout that were under way are carried through', async () => {
  const { server, scratch, kill, start, touch } = await killableCell();
  const slow = `trap 'echo $$ >${scratch}/asked' TERM; echo $$ >${scratch}/up; ${awaitFile(`${scratch}/go`)}`;
  server.startInstance('i', { action: sh(slow) });
  server.startTask('t', { action: timeout(2000, serial(sh('true'), sh('sleep 600'))) });
  await pidIn(join(scratch, 'up'));
  server.send({ kind: 'stop', id: 'i' });
  await pidIn(join(scratch, 'asked'));
  await kill();
  await start();
  touch('go');
  expect((await server.outcome('i')).stopped).toBe(true);
  expect((await server.outcome('t')).reason).toBe('exceeded 2s timeout');
});

test('what an ended step left in the background is still heard', async () => {
  const { server, scratch, kill, start, touch } = await killableCell();
  const setup = serial(sh(`echo early; (${awaitFile(`${scratch}/go`)}; echo late) &`));
  server.startInstance('i', { setup, action: sh('sleep 600') });
  await server.running('i');
  await kill();
  await start();
  touch('go');
  await expect.poll(async () => (await server.output('i')).stdout).toBe('early\nlate\n');
});

test('after a reboot, what ran is reported as ended, and no task runs again', async () => {
  const { server, scratch, kill, start, dataFolder, touch } = await killableCell();
  server.startInstance('i', { action: sh(`echo $$ >${scratch}/i; sleep 600`) });
  server.startTask('cut', {
    action: attempt(serial(sh(`echo $$ >>${scratch}/cut; sleep 600`), sh(`echo >>${scratch}/cut`))),
  });
  server.startTask('done', { action: sh(`echo $$ >${scratch}/done; ${awaitFile(`${scratch}/go`)}; exit 5`) });
  const [, cut] = await Promise.all(['i', 'cut', 'done'].map((name) => pidIn(join(scratch, name))));
  await kill();
  touch('go');
  const states = () =>
    readdirSync(join(dataFolder, 'processes'), { recursive: true }).filter((name) => name.endsWith('~state'));
  await expect
    .poll(() =>
      states()
        .map((name) => textOf(join(dataFolder, 'processes', name)))
        .join(),
    )
    .toContain('exit 5');
  for (const name of readdirSync(join(dataFolder, 'containers'))) {
    const file = join(dataFolder, 'containers', name);
    writeFileSync(file, textOf(file).replace(bootId(), 'an earlier boot'));
    appendFileSync(file, '{"torn');
  }
  await start();
  const ended = { failed: true, reason: 'the machine restarted', retryable: false };
  expect([await server.outcome('i'), await server.outcome('cut')]).toMatchObject([ended, ended]);
  expect((await server.outcome('done')).exitCode).toBe(5);
  // Its pid now belongs to a stranger, as far as the cell can know.
  expect([textOf(join(scratch, 'cut')), isAlive(cut)]).toEqual([`${cut}\n`, true]);
});

describe.skipIf(!IS_ROOT)('work that runs as another user', () => {
  test('cannot touch the cell’s records, nor have the cell read a file for it', async () => {
    const { server, start, dataFolder } = await cellBench();
    await start({ runAs: 'nobody' });
    const paths = ['containers', 'processes', 'logs', 'cache', 'cell.json', 'cell.lock', 'instances', '.'].join(' ');
    const script = `ln -s ../../cell.json out; cd ${dataFolder}; for p in ${paths}; do test ! -r $p -a ! -w $p || echo $p; done`;
    const outcome = await server.runTask('t', { action: sh(script), resultFile: 'out' });
    expect([outcome.reason, (await server.output('t')).stdout]).toEqual(['failed to fetch result', '']);
  });

  test('is refused, with the folder that is in its way', async () => {
    const { server, start, box, logger } = await cellBench();
    const closed = join(box.folder, 'closed');
    mkdirSync(closed, { mode: 0o700 });
    await start({ runAs: 'nobody', dataFolder: join(closed, 'cell') });
    const { reason } = await server.runTask('t', { action: sh('true') });
    expect(reason).toContain(`${closed} is closed to it`);
    expect(logger.lines).toContain(reason);
  });

  test.skipIf(!canDropRoot)('is refused by a cell without root', async () => {
    const { server } = await killableCell({ uid: NOBODY });
    const { reason } = await server.runTask('t', { action: sh('true', { user: 'root' }) });
    expect(reason).toBe('cannot run as the user root: this cell runs as nobody, not as root');
  });
});
