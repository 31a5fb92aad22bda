import { expect, test } from 'vitest';
import { tgzOf } from '../support/archives.js';
import { cellBench, download, runningCell, serial, sh } from './support.js';

const policy = { volumes: [{ id: 'shop/db/data', path: 'var/data' }] };

test('a volume keeps its data, and its next holder waits for the last, across a restart too', async () => {
  const { server, start } = await cellBench();
  const cell = await start();
  const action = (name) => sh(`echo ${name} >>var/data/log; cat var/data/log; exec sleep 600`);
  server.startInstance('one', { policy, action: action('one') });
  await server.running('one');
  await cell.stop({ stopWorkloads: false });
  await start();

  server.startInstance('two', { policy, action: action('two') });
  await expect.poll(async () => (await server.output('two')).all).toMatch(/^Waiting for .* shop\/db\/data to end\n$/);
  server.startInstance('three', { policy, action: action('three') });
  expect((await server.stop('three')).reason).toBe('stopped-before-running');
  await server.stop('one');
  await expect.poll(async () => (await server.output('two')).stdout).toBe('one\ntwo\n');
});

test('a folder of the source does not take the place of a volume', async () => {
  const { server } = await runningCell();
  server.routes.set('/source', (_, response) => response.end(tgzOf([{ path: 'var/data/.keep' }])));
  const action = serial(sh('true'), download(`${server.url}/source`), sh('echo run >>var/data/log; cat var/data/log'));
  await server.runTask('first', { policy, action });
  await server.runTask('second', { policy, action });
  expect((await server.output('second')).stdout).toBe('run\nrun\n');
});

test.each([
  [['/var/data'], 'needs a relative path'],
  [['../data'], 'needs a relative path'],
  [['.'], 'needs a relative path'],
  [['data', 'data/more'], 'cannot lie inside another'],
])('volumes at %j are refused on a host stack', async (paths, reason) => {
  const { server } = await runningCell();
  const volumes = paths.map((path) => ({ id: path, path }));
  expect((await server.runTask('t', { policy: { volumes }, action: sh('true') })).reason).toContain(reason);
});

test('a fixed host port is obeyed, and a second claim on it fails', async () => {
  const { server } = await runningCell();
  const fields = { ports: [80], action: sh('exec sleep 600') };
  server.startInstance('any', fields);
  const [{ hostPort }] = (await server.running('any')).network.ports;
  server.startInstance('early', { ...fields, policy: { hostPort } });
  expect((await server.outcome('early')).reason).toContain(`host port ${hostPort} is in use`);
  await server.stop('any');
  let tries = 0;
  const portOfNext = async () => {
    server.startInstance(`next-${++tries}`, { ...fields, policy: { hostPort } });
    return (await server.running(`next-${tries}`)).network.ports[0].hostPort;
  };
  await expect.poll(portOfNext).toBe(hostPort);
});
