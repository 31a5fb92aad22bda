import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ApiError, DeployError, readCredentials, SkepClient, UnreachableError } from '../../src/client/index.js';
import { ROOT, sandbox } from '../support/cluster.js';

const box = sandbox(afterAll);
let client, credentials;
beforeAll(async () => {
  credentials = join((await box.dev()).dataDir, 'admin.json');
  client = new SkepClient(readCredentials(credentials));
});

const manifest = (command) =>
  JSON.stringify({
    app: 'shop',
    services: { web: { command, env: { KEY: '${{ secrets.key }}' }, rollout: { watch: '0s' } } },
    jobs: { flaky: { command: 'echo tried; exit 3', retries: 1 } },
  });

test('an app is planned, deployed, changed, run, read and removed', async () => {
  const request = { manifest: manifest('exec sleep 600') };
  expect((await client.plan(request)).obstacles).toMatchObject([expect.stringContaining('key is not set')]);
  await client.setSecrets('shop', { key: 'first', spare: 'x' });
  await client.removeSecret('shop', 'spare');
  expect(await client.secrets('shop')).toMatchObject([{ name: 'key', version: 1 }]);
  expect(await client.waitForDeploy(await client.apply(request))).toMatchObject({ revision: 1 });
  await client.waitForDeploy(await client.restart('shop', { service: 'web' }));
  expect(await client.waitForDeploy(await client.rollBack('shop', { revision: 1 }))).toMatchObject({ revision: 3 });
  await client.scale('shop', 'web', 2);
  expect(await client.apps()).toMatchObject([{ name: 'shop', services: [{ desired: 2 }] }]);

  const run = await client.waitForRun((await client.startRun({ app: 'shop', name: 'flaky' })).id);
  expect(run).toMatchObject({ state: 'failed', exitCode: 3, attempt: 2 });
  expect(await client.runs('shop', { name: 'flaky', limit: 1 })).toEqual([run]);
  const lines = [];
  for await (const line of client.logs({ run: run.id })) lines.push(line);
  expect(lines.filter(({ stream }) => stream === 'stdout').map(({ data }) => atob(data))).toEqual(['tried\n']);
  const { id } = await client.startRun({ command: ['sleep', '600'] });
  await client.cancelRun(id);
  expect(await client.waitForRun(id)).toMatchObject({ state: 'cancelled' });

  const broken = await client.apply({ manifest: manifest('exit 7').replace('"0s"', '"5s"') });
  const failure = await client.waitForDeploy(broken).catch((error) => error);
  expect([failure instanceof DeployError, failure.message]).toEqual([
    true,
    expect.stringMatching(/4 of shop failed.*7/),
  ]);
  expect(await client.problems({ app: 'shop' })).toContainEqual(expect.objectContaining({ type: 'deploy-failed' }));
  await client.remove('shop');
  await expect.poll(() => client.apps()).toEqual([]);
});

test('a refusal, no answer and an abort are told apart', async () => {
  await expect(client.app('none')).rejects.toThrow(ApiError);
  await expect(client.app('none')).rejects.toMatchObject({ status: 404, type: 'ResourceNotFound' });
  await expect(new SkepClient({ urls: ['http://127.0.0.1:1'] }).apps()).rejects.toThrow(UnreachableError);
  await expect(client.apps({ signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' });
});

test('the example deploys an app and prints what its job says', async () => {
  const ran = await box.skep([credentials], { program: join(ROOT, 'examples/deploy.js') });
  expect(ran).toMatchObject({ code: 0, stdout: 'hello\nsucceeded\n' });
});
