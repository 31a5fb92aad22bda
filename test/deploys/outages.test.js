// Deploys and faults in which skep itself must not take a working service down.
import { expect, test, vi } from 'vitest';
import { apply, SERVER, statusOf, writeFiles } from '../apps/support.js';
import { portOf, request, startRouter } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { cuttable } from '../support/cut.js';

vi.setConfig({ testTimeout: 180_000 });

const BRIEF = `if (process.env.VERSION === 'brief') setTimeout(() => process.exit(1), 3000);\n`;
const WITH_VOLUME = { volumes: { data: 'data' }, memory: '300MB' };

async function routedService() {
  const box = sandbox();
  const server = await box.server();
  box.env.SKEP_SERVER = server.url;
  const link = await cuttable(server.url);
  await box.cell(link, 'a', '--memory-mb', '1000');
  const router = await startRouter(box, server);
  writeFiles(box, { 'web/server.cjs': BRIEF + SERVER });
  const web = { source: 'web', command: [process.execPath, 'server.cjs'], port: 8080, routes: ['app.test'] };
  return {
    box,
    link,
    deploy: (VERSION, fields) => apply(box, { services: { web: { ...web, env: { VERSION }, ...fields } } }),
    answer: async () => JSON.parse((await request(portOf(router))).text),
  };
}

test('a revision that passes its check and then exits replaces nothing', async () => {
  const { deploy, answer } = await routedService();
  await deploy('good');
  const before = await answer();
  expect(await deploy('brief')).toMatchObject({ code: 1, stderr: expect.stringMatching(/revision 1 is still live/) });
  expect(await answer()).toEqual(before);
});

test('with a volume the watch follows the swap, and its failure brings the old revision back', async () => {
  const { deploy, answer } = await routedService();
  await deploy('good', WITH_VOLUME);
  expect(await deploy('brief', WITH_VOLUME)).toMatchObject({ code: 1 });
  await expect.poll(answer).toMatchObject({ version: 'good' });
});

test('a service with a volume is not stopped for a successor that cannot run', async () => {
  const { deploy, answer } = await routedService();
  await deploy('good', WITH_VOLUME);
  const before = await answer();
  for (const [fields, cause] of [
    [{ memory: '2GB' }, /left running.*memory/],
    [{ placement: { labels: { disk: 'ssd' } } }, /left running.*disk=ssd/],
  ]) {
    expect(await deploy('next', { ...WITH_VOLUME, ...fields })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(cause),
    });
    expect(await answer()).toEqual(before);
  }
  expect(await deploy('next', { ...WITH_VOLUME, memory: '900MB', rollout: { watch: '0s' } })).toMatchObject({
    code: 0,
  });
  expect(await answer()).toMatchObject({ version: 'next' });
});

test('a service with a volume keeps its routes while its cell is cut off from the server', async () => {
  const { box, link, deploy, answer } = await routedService();
  await deploy('good', WITH_VOLUME);
  const before = await answer();
  link.cut();
  const cellStatus = async () => JSON.parse((await box.skep(['cells', '--json'])).stdout)[0].status;
  await expect.poll(cellStatus, { timeout: 60_000, interval: 1000 }).toBe('lost');
  expect(await answer()).toEqual(before);
  link.mend();
  await expect.poll(() => statusOf(box), { interval: 500 }).toMatchObject({ state: 'healthy' });
  expect(await answer()).toEqual(before);
});
