// The first release knows no tunnels and no filters for logs, and must not seem to.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { released, running, WITH_BUILD } from './support/releases.js';

const TUNNELS = [
  ['forward', 'shop/web', '0:80'],
  ['cp', 'skep.yaml', 'shop/web:'],
];

test('an old server is said to be too old, and starts no run', WITH_BUILD, async (context) => {
  const box = sandbox();
  const old = running(box, (await released(context, '5446f6a')).program);
  await old.daemon(box.devArguments());
  expect((await apply(box, { services: { web: { command: 'sleep 3600', instances: 'per-cell' } } })).stderr).toContain(
    'instances',
  );
  await apply(box, { services: { web: { command: 'echo one; exec sleep 3600' } } }, '--detach');
  for (const words of [...TUNNELS, ['run', '-i', '--', 'echo', 'ran'], ['logs', 'shop', '--grep', 'two']]) {
    expect(await box.skep(words)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('the server runs a skep too old'),
    });
  }
});

test('an old cell is said to be too old, and the server filters and masks its logs', WITH_BUILD, async (context) => {
  const box = sandbox();
  const old = running(box, (await released(context, '5446f6a')).program);
  box.env.SKEP_SERVER = (await box.server()).url;
  await old.daemon([
    'cell',
    '--insecure',
    '--id',
    'old',
    '--data-dir',
    join(box.folder, 'old'),
    '--stack',
    'host=host',
  ]);
  await box.skep(['secret', 'set', 'shop/key'], { input: 'hunter2' });
  const command = 'echo a 1; echo a ${{ secrets.key }}; echo b; exec sleep 3600';
  expect(await apply(box, { services: { web: { command, instances: 'per-cell' } } })).toMatchObject({ code: 0 });
  expect((await box.skep(['logs', 'shop', '--grep', 'a ', '--tail', '1', '--since', '1h'])).stdout).toBe(
    'a [secret]\n',
  );
  for (const words of TUNNELS) expect((await box.skep(words)).stderr).toContain('its cell, old, runs a skep too old');
  const run = box.start(['run', '-i', '--', 'cat']);
  await expect.poll(() => run.output.stderr).toContain('new enough for run -i');
  await run.stop();
});
