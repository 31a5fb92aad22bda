import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { statusOf, writeFiles } from '../apps/support.js';
import { isAlive, processesIn, sandbox } from '../support/cluster.js';
import { apply, pluginFolder, startApply, statesOf } from './support.js';

async function setUp(...open) {
  const box = sandbox();
  box.env.SERVER_PASSWORD = 'not for plugins';
  const dev = await box.dev('--plugin-dir', pluginFolder(box));
  const at = (name) => join(box.folder, name);
  writeFiles(box, Object.fromEntries(open.map((name) => [`${name}.open`, ''])));
  const gate = (name, text = '') => ({ type: 'gate_file', with: { path: at(name), text } });
  return { box, dev, at, gate, read: (name) => readFileSync(at(name), 'utf8') };
}

const shop = (resources, more) =>
  JSON.stringify({ app: 'shop', jobs: { idle: { command: 'true' } }, resources, ...more });

test.for(['provider', 'server'])(
  'a %s killed in mid-apply loses nothing finished, and leaves no plugin',
  async (victim) => {
    const { box, dev, gate, read } = await setUp('quick', 'last');
    const manifest = shop({
      quick: gate('quick'),
      slow: gate('slow', '${{ resources.quick.inherited }}'),
      last: gate('last', '${{ resources.slow.id }}'),
    });
    const applying = startApply(box, manifest);
    await expect.poll(() => read('slow.pid')).toMatch(/\d/);
    expect(await statesOf(box)).toEqual({ quick: 'ready', slow: 'creating' });

    // A slow provider holds up no other app, even one with the same provider.
    writeFiles(box, {
      'other.json': JSON.stringify({ ...JSON.parse(shop({ own: gate('own') })), app: 'other' }),
      'own.open': '',
    });
    expect((await box.skep(['apply', 'other.json'])).code).toBe(0);

    const pid = Number(read('slow.pid'));
    if (victim === 'provider') process.kill(pid, 'SIGKILL');
    else await dev.stop('SIGKILL');
    await expect.poll(() => isAlive(pid)).toBe(false);
    if (victim === 'server') await dev.restart();
    expect(await applying.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('slow') });
    expect(await statesOf(box)).toEqual({ quick: 'ready', slow: 'interrupted' });
    expect((await statusOf(box)).state).toBe('failed');
    expect(processesIn(join(dev.dataDir, 'resources'))).toEqual([]);

    writeFiles(box, { 'slow.open': '' });
    const { code, stdout } = await box.skep(['apply']);
    expect([code, stdout.includes('was interrupted'), stdout.includes('quick')]).toEqual([0, true, false]);
    expect(await statesOf(box)).toEqual({ quick: 'ready', slow: 'ready', last: 'ready' });
    expect(read('slow')).toBe('nothing');
  },
);

test('a delete needs a yes, waits for the last user, and can be retried or forgotten', async () => {
  const { box, at, gate } = await setUp('data', 'stuck');
  const web = (command, env) => ({ services: { web: { command, env, stop: { timeout: '10m' } } } });
  const lingering = `trap 'until [ -e ${at('leave')} ]; do sleep 0.05; done; exit' TERM; touch ${box.scratch()}/up; while :; do sleep 0.05; done`;
  const stuck = gate('stuck');
  expect(
    (await apply(box, shop({ data: gate('data'), stuck }, web(lingering, { DATA: '${{ resources.data.id }}' })))).code,
  ).toBe(0);
  await expect.poll(() => existsSync(at('scratch/up'))).toBe(true);

  expect(await apply(box, shop({ stuck }, web('exec sleep 600')))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('delete data'),
  });
  await box.skep(['apply', '--yes', '--detach']);
  await expect.poll(async () => (await statusOf(box)).revision).toBe(2);
  expect([await statesOf(box), existsSync(at('data'))]).toEqual([{ data: 'unwanted', stuck: 'ready' }, true]);
  writeFiles(box, { leave: '', 'stuck.locked': '' });
  await expect.poll(() => existsSync(at('data'))).toBe(false);

  for (let attempt = 0; attempt < 2; attempt++) {
    expect(await box.skep(['remove', 'shop', '--yes'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('it is locked'),
    });
  }
  expect((await box.skep(['resources', 'forget', 'shop/stuck'])).code).toBe(0);
  expect([await statesOf(box), existsSync(at('stuck'))]).toEqual([{}, true]);
});

test('secrets reach providers and stay hidden, and drift is repaired', async () => {
  const { box, at, gate, read } = await setUp('note');
  await box.skep(['secret', 'set', 'shop/token'], { input: 'hunter2' });
  const providers = { gate: { version: '~> 1.0', with: { token: '${{ secrets.token }}' } } };
  const refused = await apply(box, shop({ note: gate('note', 'refuse ${{ secrets.token }}') }, { providers }));
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('with.text: will not write refuse (sensitive)'),
  });
  const made = await apply(box, shop({ note: gate('note', 'has ${{ secrets.token }}') }, { providers }));
  expect([made.code, read('note'), read('note.token')]).toEqual([0, 'has hunter2', 'hunter2']);

  writeFiles(box, { note: 'by hand' });
  const updated = await box.skep(['apply']);
  expect(updated.stdout).toMatch(/note \(update[^]*text: \(sensitive\)/);
  rmSync(at('note'));
  const remade = await box.skep(['apply']);
  expect([remade.stdout.includes('it has gone'), read('note')]).toEqual([true, 'has hunter2']);
  const shown = await Promise.all([box.skep(['status', 'shop']), box.skep(['events', 'shop', '--json'])]);
  expect(shown.map(({ stdout }) => stdout)).toMatchObject([
    expect.stringMatching(/note +gate_file +1.0.0 +ready/),
    expect.stringContaining('resource-updated'),
  ]);
  expect((await box.skep(['secret', 'set', 'shop/token'], { input: 'another' })).code).toBe(0);
  expect(read('note')).toBe('has another');
  expect(JSON.stringify([refused, made, updated, remade, shown])).not.toContain('hunter2');
});

test('a server that is told to stop in mid-apply stops its plugins, records what they made, and exits', async () => {
  const box = sandbox();
  const server = await box.server('--plugin-dir', pluginFolder(box));
  box.env.SKEP_SERVER = server.url;
  const path = join(box.folder, 'slow');
  await apply(box, shop({ slow: { type: 'gate_file', with: { path, text: 'half' } } }), '--detach');
  await expect.poll(() => readFileSync(`${path}.pid`, 'utf8')).toMatch(/\d/);
  expect((await server.stop()).code).toBe(0);
  expect(isAlive(Number(readFileSync(`${path}.pid`, 'utf8')))).toBe(false);
  await server.restart();
  expect(JSON.parse((await box.skep(['plan', '--json'])).stdout).resources).toMatchObject([
    { name: 'slow', action: 'replace', note: expect.stringContaining('interrupted') },
  ]);
});
