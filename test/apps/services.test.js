import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive, ROOT, sandbox } from '../support/cluster.js';
import { apply, ask, cluster, SERVER, statusOf, urlsIn, writeFiles } from './support.js';

const web = (version, fields) => ({
  services: {
    web: { source: '.', command: [process.execPath, 'server.cjs'], port: 8080, env: { VERSION: version }, ...fields },
  },
});

async function devWithSource() {
  const box = sandbox();
  await box.dev();
  writeFiles(box, { 'server.cjs': SERVER, '.skepignore': 'dev\nstate\n' });
  return box;
}

async function answers(box) {
  const [{ instances }] = (await statusOf(box)).services;
  return ask(instances.filter(({ state }) => state === 'running').map(({ address }) => `http://${address}`));
}

test('a service answers, is replaced when killed, is left alone, scales, changes and goes', async () => {
  const box = await devWithSource();
  const events = box.start(['events', 'shop', '--json', '-f']);
  await expect.poll(() => events.output.stderr).toContain('following');
  const [first] = await ask(urlsIn(await apply(box, web('1'))));
  expect(first.version).toBe('1');

  process.kill(first.pid, 'SIGKILL');
  await expect.poll(() => events.output.stdout).toMatch(/"instance-crashed".*"exitCode":137[^]*"instance-running"/);
  const [second] = await answers(box);
  expect(second.pid).not.toBe(first.pid);

  const again = await apply(box, web('1'));
  expect(again.stdout).toContain('Nothing has changed');
  expect(await ask(urlsIn(again))).toEqual([second]);
  const scaled = await apply(box, web('1', { instances: 2 }));
  expect(scaled.stdout).not.toContain('Uploaded');
  expect(await ask(urlsIn(scaled))).toEqual([second, expect.objectContaining({ version: '1' })]);
  expect(await ask(urlsIn(await box.skep(['scale', 'shop/web', '1'])))).toEqual([second]);

  const [third] = await ask(urlsIn(await apply(box, web('2'))));
  expect(third.version).toBe('2');
  await expect.poll(() => isAlive(second.pid)).toBe(false);

  expect(await box.skep(['remove', 'shop'])).toMatchObject({ code: 0 });
  expect(isAlive(third.pid)).toBe(false);
  expect(JSON.parse((await box.skep(['status', '--json'])).stdout)).toEqual([]);
});

test('a broken revision fails apply with its output and exit code, and the old one serves on', async () => {
  const box = await devWithSource();
  const before = await ask(urlsIn(await apply(box, web('1'))));
  const broken = [
    [{ command: 'echo no database >&2; exit 7' }, /exited with code 7\n {2}\| no database\n.*revision 1 is still live/],
    [{ command: 'echo no queue; exit 8', port: null }, /exited with code 8\n {2}\| no queue\n/],
    [{ command: 'echo done', port: null }, /exited with code 0/],
    [{ build: 'echo no compiler; exit 9' }, /failed to build, with exit code 9\n {2}\| no compiler\n/],
    [{ command: 'sleep 60', health: { start_timeout: '300ms' } }, /never healthy.*connection refused/],
  ];
  for (const [fields, message] of broken) {
    expect(await apply(box, web('2', fields))).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  }
  expect(await answers(box)).toEqual(before);
  expect((await box.skep(['logs', 'shop/web'])).stderr).toContain('no database\n');
});

test('a service that cannot be placed says why', async () => {
  const box = await devWithSource();
  const { code, stderr } = await apply(box, web('1', { memory: '900TB' }));
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining('shop/web cannot be placed: insufficient resources: memory'),
  ]);
  expect((await box.skep(['status', 'shop'])).stdout).toContain('insufficient resources: memory');
});

test('apply and problems name what keeps a cell from running an image', async () => {
  const box = sandbox();
  await box.dev('--busybox', '/no/busybox');
  const reason =
    /dev: does not run docker images \(it runs no containers: (its --busybox|it does not run as root|it lacks CAP_)/;
  const { code, stderr } = await apply(box, { services: { web: { image: '127.0.0.1:1/web' } } });
  expect([code, stderr]).toEqual([1, expect.stringMatching(reason)]);
  expect(stderr).not.toContain('has its stack');
  await expect.poll(async () => (await box.skep(['problems'])).stdout).toMatch(reason);
});

test('build, files, a health command and the stop signal reach the instance', async () => {
  const box = await devWithSource();
  const worker = {
    source: '.',
    files: { 'etc/motd': 'from a file\n' },
    build: 'cat etc/motd > built',
    command: "trap 'echo interrupted; exit' INT; cat built; touch ready; while :; do sleep 0.1; done",
    health: { command: 'test -f ready && echo all is well' },
    stop: { signal: 'SIGINT' },
  };
  expect(await apply(box, { services: { worker } })).toMatchObject({ code: 0 });
  await box.skep(['scale', 'shop/worker', '0']);
  await expect.poll(async () => (await box.skep(['logs', 'shop'])).stdout).toBe('from a file\ninterrupted\n');
  expect((await box.skep(['logs', 'shop'])).stderr).not.toContain('all is well');
});

test('a detached deploy finishes after the server was killed, and logs merge the cells', async () => {
  const box = sandbox();
  const { server } = await cluster(box, 'a', 'b');
  const gate = join(box.scratch(), 'gate');
  const service = (version, check) => ({
    services: {
      web: {
        command: `echo ${version}-$INSTANCE_INDEX; exec sleep 600`,
        instances: 2,
        health: { command: check },
        // Both are placed before the kill: after it, the cell that is back first would get the second.
        rollout: { surge: 2 },
      },
    },
  });
  await apply(box, service('old', 'true'));
  const follower = box.start(['logs', 'shop', '-f']);
  await expect.poll(() => follower.output.stdout).toMatch(/(old-\d\n){2}/);
  await apply(box, service('new', `test -e ${gate}`), '--detach');
  await server.stop('SIGKILL');
  writeFiles(box, { 'scratch/gate': '' });
  await server.restart();

  await expect.poll(() => statusOf(box)).toMatchObject({ revision: 2, services: [{ healthy: 2, stopping: 0 }] });
  expect((await statusOf(box)).services[0].instances.map(({ cellId }) => cellId).sort()).toEqual(['a', 'b']);
  expect((await box.skep(['logs', 'shop'])).stdout).toMatch(/^(old-\d\n){2}(new-\d\n){2}$/);
  await expect
    .poll(() => follower.output.stdout.trim().split('\n').sort())
    .toEqual(['new-0', 'new-1', 'old-0', 'old-1']);
});

test('what init writes deploys, and so does the example, under another name', async () => {
  const box = sandbox();
  await box.dev();
  const cwd = box.scratch('My Site');
  expect((await box.skep(['init'], { cwd })).stdout).toContain('my-site');
  expect(await box.skep(['init'], { cwd })).toMatchObject({ code: 1 });
  const [own] = urlsIn(await box.skep(['apply'], { cwd }));
  expect(await (await fetch(own)).text()).toBe('Hello from skep\n');

  const [url] = urlsIn(
    await box.skep(['apply', join(ROOT, 'examples/hello'), '--app', 'staging', '--var', 'greeting=a=b']),
  );
  expect(await (await fetch(url)).text()).toMatch(/^a=b \(instance \d/);
  expect((await box.skep(['status'])).stdout).toMatch(/my-site +healthy.*\nstaging +healthy/);
});
