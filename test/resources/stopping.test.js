import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../apps/support.js';
import { isAlive } from '../support/cluster.js';
import { appsOn, sharedServer } from './support.js';

const server = sharedServer(afterAll, [], {
  'terraform-provider-broken': `echo '{"@level":"trace","@message":"noise"}' >&2; echo 'no licence' >&2; exit 3`,
});

async function setUp(context, name) {
  const box = await server(context);
  const path = join(box.folder, name);
  const app = appsOn(box)(name);
  const gate = (text) => ({ slow: { type: 'gate_file', with: { path, text } } });
  async function hangs(resources) {
    rmSync(`${path}.pid`, { force: true });
    await app.apply(resources, {}, ['--yes', '--detach']);
    await expect.poll(() => readFileSync(`${path}.pid`, 'utf8')).toMatch(/\d/);
    return Number(readFileSync(`${path}.pid`, 'utf8'));
  }
  return { box, app, path, gate, hangs };
}

test('a rollback stops a provider, and what that has half made is deleted by the next apply', async (context) => {
  const { box, app, path, gate, hangs } = await setUp(context, 'back');
  await app.applies({});
  const pid = await hangs(gate('half'));
  expect((await box.skep(['rollback', 'back'])).code).toBe(0);
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect([await app.states(), existsSync(path)]).toEqual([{ slow: 'interrupted' }, true]);
  await app.applies({});
  expect([await app.states(), existsSync(path)]).toEqual([{}, false]);
});

test('a new apply stops a provider, and replaces what that has half made', async (context) => {
  const { app, path, gate, hangs } = await setUp(context, 'again');
  await hangs(gate('half'));
  const { code, stdout } = await app.apply(gate('at once'), {}, []);
  expect([code, readFileSync(path, 'utf8')]).toEqual([0, 'at once']);
  expect(stdout).toMatch(/creating it now, which an apply stops[^]*slow: replaced/);
});

test('a removal kills a provider that will not stop, and says that something may be left', async (context) => {
  const { box, gate, hangs } = await setUp(context, 'deaf');
  const pid = await hangs(gate('deaf'));
  const removed = await box.skep(['remove', 'deaf', '--yes']);
  expect(removed).toMatchObject({ code: 0, stdout: expect.stringContaining('slow: forgotten; something may be left') });
  expect(isAlive(pid)).toBe(false);
});

test('a delete that hangs holds up no apply, and can be forgotten', async (context) => {
  const { box, app, path, gate, hangs } = await setUp(context, 'stuck');
  await app.applies(gate('at once'));
  writeFiles(box, { 'stuck.hangs': '' });
  const first = await hangs({});
  await app.applies({ other: { type: 'gate_file', with: { path: `${path}-other`, text: 'at once' } } });
  await expect.poll(() => Number(readFileSync(`${path}.pid`, 'utf8')) || first).not.toBe(first);
  const second = Number(readFileSync(`${path}.pid`, 'utf8'));
  expect((await box.skep(['resources', 'forget', 'stuck/slow', '--yes'])).code).toBe(0);
  await expect.poll(() => isAlive(second)).toBe(false);
  expect([await app.states(), existsSync(path)]).toEqual([{ other: 'ready' }, true]);
});

test('a provider that does not start is blamed once, in one line', async (context) => {
  const { app } = await setUp(context, 'blame');
  const { stderr } = await app.apply({ a: { type: 'broken_thing' }, b: { type: 'broken_thing' } });
  expect(stderr.slice(stderr.indexOf('skep: '))).toBe(
    'skep: a provider failed, so nothing was applied\n' +
      'a, b: terraform-provider-broken exited with status 3. Its last output: no licence\n',
  );
});

test('an apply that is repeated follows the creation in progress to its end', async (context) => {
  const { box, app, path, gate, hangs } = await setUp(context, 'retry');
  const pid = await hangs(gate('half'));
  expect((await app.apply(gate('half'), {}, ['--detach'])).stdout).toContain('revision 1');
  const following = app.apply(gate('half'), {}, []);
  writeFiles(box, { 'retry.open': '' });
  expect(await following).toMatchObject({ code: 0, stdout: expect.stringContaining('Revision 1 is live') });
  expect([await app.states(), readFileSync(`${path}.pid`, 'utf8')]).toEqual([{ slow: 'ready' }, String(pid)]);
});
