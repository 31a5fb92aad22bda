import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AgentClient } from '../../dist/lib/agent.js';
import { createToken } from '../../src/api/identity.js';
import * as api from '../../src/api/nodes/endpoints.js';
import { ApiClient } from '../../src/client/api-client.js';
import { readCredentials } from '../../src/client/credentials.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { anLrp, bbsOf } from '../support/bbs.js';
import { agentContract } from './support/contract.js';
import { skepWorld } from './support/worlds.js';

agentContract((_, whenDone) => skepWorld(whenDone));

test('work that needs a GPU waits with that reason, and as many instances run as the example advertises', async () => {
  const box = sandbox();
  const socketPath = join(box.folder, 'agent.sock');
  const bbs = bbsOf(await box.dev('--agent-socket', socketPath));
  const policy = { placement: { needs: { 'example.com/gpu': 1 } } };
  await bbs.call('/v1/desired_lrp/desire.r2', { desiredLrp: anLrp('render', { instances: 3, policy }) });
  const states = async () =>
    (await bbs.instances('render')).map(({ state, placementError }) => `${state} ${placementError}`.trim()).sort();
  const waiting = expect.stringMatching(/^UNCLAIMED .*example\.com\/gpu/);
  await expect.poll(states).toEqual([waiting, waiting, waiting]);

  const advertised = await box.skep([socketPath, '2'], { program: join(ROOT, 'examples/device/advertise.mjs') });
  expect(advertised).toMatchObject({ code: 0, stdout: 'dev has 2 example.com/gpu\n' });
  await expect.poll(states).toEqual(['RUNNING', 'RUNNING', waiting]);
});

test('the node outlasts a crash of the server, and the configuration one of the cell too', async () => {
  const { client, cell, startCell, box, setConfig, cutOff, reconnect } = await skepWorld(onTestFinished);
  await client.setLabels({ disk: 'ssd' });
  await client.setTaints([{ key: 'hot', effect: 'NoSchedule' }]);
  await client.updateNodeCapacity({ 'example.com/gpu': 2 });
  await setConfig('default', { a: 'b' });
  await expect.poll(async () => (await client.getConfig()).config).toEqual({ a: 'b' });
  const before = await client.getNode();

  await Promise.all([cutOff(), cell.stop('SIGKILL')]);
  const restarted = startCell();
  await expect.poll(async () => (await client.getConfig()).config).toEqual({ a: 'b' });
  await Promise.all([reconnect(), restarted]);
  const { metadata, spec, status } = await client.getNode();
  expect([metadata, spec, status.capacity['example.com/gpu']]).toEqual([before.metadata, before.spec, '2']);
  expect(statSync(join(box.folder, 'cell-a/node-config.json')).mode & 0o777).toBe(0o600);
});

test('a patched label outlasts restarts until its flag changes', async () => {
  const labelled = (text) => ['--label', text];
  const world = await skepWorld(onTestFinished, ...labelled('patched=1,removed=1,changed=1,dropped=1,adopted=1'));
  const labels = async () => (await world.client.getNode()).metadata.labels;
  await world.client.setLabels({ patched: 'tool', changed: 'tool', adopted: 'tool', own: 'tool' });
  await world.client.removeLabels(['removed']);

  await world.cell.stop();
  const second = await world.startCell(...labelled('patched=1,removed=1,changed=2,added=1'));
  expect(await labels()).toEqual({ patched: 'tool', changed: '2', adopted: 'tool', own: 'tool', added: '1' });
  await second.stop();
  await world.startCell(...labelled('changed=1'));
  expect(await labels()).toEqual({ patched: 'tool', changed: '1', adopted: 'tool', own: 'tool' });
});

test('a cell whose data folder is too deep for a socket runs without one', async () => {
  const box = sandbox();
  const cell = await box.cell(await box.server(), 'deep', '--data-dir', join(box.folder, 'x'.repeat(110)));
  await expect.poll(() => cell.output.stderr).toMatch(/without an agent socket: give --agent-socket/);
});

test('skep node-config sets, shows and removes', async () => {
  const box = sandbox();
  const { url } = await box.server();
  const run = (...args) => box.skep(['node-config', ...args, '--server', url]);
  await Promise.all([run('set', '--default', 'a=1', 'b=x=y'), run('set', '--node', 'later', 'text=two\nlines')]);
  await run('set', '--default', 'a=2', 'c=');
  await run('remove', '--default', 'b');
  const [all, one, noCell, noKey, noScope, twoScopes, badKey] = await Promise.all([
    run('get', '--json'),
    run('get', '--node', 'later'),
    run('get', '--node', 'typo'),
    run('remove', '--default', 'a', 'absent'),
    run('set', 'a=1'),
    run('set', '--default', '--group', 'a'),
    run('set', '--default', 'a=3', 'a b=1'),
  ]);
  expect(JSON.parse(all.stdout)).toEqual([
    { scope: 'default', data: { a: '2', c: '' } },
    { scope: 'node.later', data: { text: 'two\nlines' } },
  ]);
  expect(one.stdout).toBe('text="two\\nlines"\n');
  expect([noCell, noKey, noScope, twoScopes, badKey].map(({ code, stderr }) => `${code} ${stderr}`)).toEqual(
    [
      /^1 [^]*no cell "typo"/,
      /^1 [^]*no key "absent"/,
      /^2 [^]*--node ID/,
      /^2 .*cannot be used with/,
      /^2 [^]*"a b" is invalid/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );

  const post = async (body) => (await fetch(`${url}/api/v1/node-configs/default/set`, { method: 'POST', body })).text();
  expect(await post('{"data":{"__proto__":"x"}}')).toMatch(/__proto__.* is invalid/);
  expect(await post(JSON.stringify({ data: { a: 'x'.repeat(2 ** 20) } }))).toMatch(/limit of 1 MiB/);
  expect((await run('get', '--default')).stdout).toBe('a=2\nc=\n');
});

test('a cell that has joined with a token can use its own node, and no other', async () => {
  const box = sandbox();
  const server = await box.daemon(['server', '--listen', '127.0.0.1:0', '--data-dir', join(box.folder, 'server')]);
  const admin = new ApiClient(readCredentials(join(server.dataDir, 'admin.json')));
  const { token } = await admin.call(createToken, { role: 'cell', lifetimeMs: 600_000 });
  const cell = await box.daemon([
    'cell',
    '--server',
    server.url,
    '--join-token',
    token,
    '--id',
    'a',
    '--data-dir',
    join(box.folder, 'a'),
  ]);
  const client = new AgentClient(join(cell.dataDir, 'agent.sock'));
  await admin.call(api.setNodeConfig, { scope: 'node.a', data: { for: 'a' } });
  await client.setLabels({ by: 'itself' });
  expect((await admin.call(api.getNode, { cell: 'a' })).metadata.labels).toEqual({ by: 'itself' });
  await expect.poll(async () => (await client.getConfig()).config).toEqual({ for: 'a' });

  const asCell = new ApiClient({ ...readCredentials(join(cell.dataDir, 'cell-credentials.json')), urls: [server.url] });
  const statusOf = (endpoint, input) =>
    asCell.open(endpoint, input).then(
      (response) => (response.destroy(), 200),
      ({ status }) => status,
    );
  const calls = (id) => [
    ...[api.getNode, api.getConfigInForce, api.watchConfigInForce].map((endpoint) => statusOf(endpoint, { cell: id })),
    statusOf(api.patchNode, { cell: id, patches: [] }),
    statusOf(api.updateNodeCapacity, { cell: id, capacities: {} }),
  ];
  expect(await Promise.all(calls('a'))).toEqual(Array(5).fill(200));
  const others = [
    ...calls('b'),
    statusOf(api.listNodeConfigs, {}),
    statusOf(api.setNodeConfig, { scope: 'default', data: {} }),
  ];
  expect(await Promise.all(others)).toEqual(Array(7).fill(403));
});
