// A cluster that a release left in the middle of everything goes on under this skep, from its files alone.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { AgentClient } from '../../src/agent/index.js';
import { rawBackend } from '../router/support.js';
import { callApi } from './support/api.js';
import { shop, staged, writeManifest } from './support/apps.js';
import { factsOf, PROVIDER_GATES, unpacked } from './support/fixtures.js';
import { openGate, startCell, startRouter, startServer } from './support/members.js';
import { outputOf, RELEASES } from './support/releases.js';
import { initTerraform, TERRAFORMS } from './support/terraform.js';

const PATIENCE = { timeout: 120_000, interval: 200 };

async function pageOf({ url }) {
  const [response] = await once(http.get(url, { agent: false, headers: { host: 'app.test' } }), 'response');
  return text(response);
}

describe.for(RELEASES)('what %s left', { timeout: 300_000 }, (commit) => {
  test('a router serves its saved routes, and a cell its saved configuration, while no server answers', async () => {
    const box = unpacked(commit);
    box.env.SKEP_SERVER = `https://127.0.0.1:${await rawBackend((socket) => socket.destroy())}`;
    const { table } = JSON.parse(readFileSync(join(box.folder, 'router/routes.json'), 'utf8'));
    const [{ host, ports }] = table.slots[0].endpoints;
    const instance = http.createServer((_, response) => response.end('still here')).listen(ports[0][1], host);
    onTestFinished(() => void instance.close());
    expect(await pageOf(await startRouter(box))).toBe('still here');

    // It is not ready without a server.
    startCell({ ...box, daemon: box.start }, 'kept', ['kept']);
    const agent = new AgentClient(join(box.folder, 'kept/agent.sock'));
    await expect.poll(() => agent.getConfig()).toEqual({ nodeName: 'kept', config: { policy: 'static' } });
  });

  test('each deploy ends as it would have, and nothing is lost or done twice', async () => {
    const box = unpacked(commit);
    const skep = (...args) => outputOf(box, args);
    const get = (path) => callApi(box, 'GET', path);
    // On a busy machine `kept` would count as lost before it is back, and its jobs would fail.
    await startServer(box, '--lost-after', '24h');
    // Their machines are gone, and a new one joins with a token of the release's.
    for (const id of ['work', 'left', 'drained']) await callApi(box, 'DELETE', `/cells/${id}`);
    const [router] = await Promise.all([
      startRouter(box),
      startCell(box, 'kept', ['kept'], '--zone', 'north'),
      startCell(box, 'new', ['work', 'spread', 'drain'], '--join-token', factsOf(commit).joinToken),
    ]);
    for (const gate of PROVIDER_GATES) openGate(box, gate);

    const outcomeOf = ({ name, revision, revisions, deploy, services }) => {
      const isUp = services.every(({ healthy, desired, previous }) => healthy === desired && previous === 0);
      return [name, deploy || !isUp ? 'unfinished' : `${revision ?? 'none'} of ${revisions.at(-1)?.number}`];
    };
    await expect
      .poll(async () => Object.fromEntries((await get('/apps')).apps.map(outcomeOf)), PATIENCE)
      .toEqual({
        ...{ shop: '5 of 5', rolling: '3 of 3', migrating: '2 of 2', undoing: '1 of 2', restarting: '2 of 2' },
        ...{ preparing: '2 of 2', repeating: '2 of 2', spreading: '1 of 1', draining: '1 of 1' },
        ...{ failed: 'none of 1', interrupted: 'none of 1', refused: 'none of 1' },
        ...{ 'terraform-4': '1 of 1', 'terraform-6': '1 of 1' },
      });

    // The source, a var, a secret and a resource's attribute, through the router.
    await expect.poll(() => pageOf(router)).toMatch(/^grüß second-key [\da-f-]{36}$/);
    const [volume] = readdirSync(join(box.folder, 'kept/volumes'));
    expect(readFileSync(join(box.folder, 'kept/volumes', volume, 'data/starts'), 'utf8')).toBe('started\nstarted\n');
    expect(await skep('logs', 'shop/migrate')).toContain('migrated');
    expect(await skep('logs', 'migrating/second')).toBe('finished alone\nfinished alone\n');
    const statesOf = async (job) => (await get(`/apps/shop/runs?name=${job}`)).runs.map(({ state }) => state);
    await expect.poll(() => statesOf('report')).toEqual(['succeeded', 'succeeded']);

    for (const manifest of [shop, staged.rolling(3), staged.migrating(2), staged.preparing(2)]) {
      const before = await get(`/apps/${manifest.app}`);
      // Without the verdict: the fixtures' crash and the change of machine make shop/web a crash loop for a while.
      await skep('apply', writeManifest(box, manifest), '--detach');
      expect((await get(`/apps/${manifest.app}`)).revisions).toEqual(before.revisions);
    }
    // A kept revision still has the secret that it was deployed with.
    await skep('rollback', 'shop', '1');
    await expect.poll(() => pageOf(router)).toMatch(/^grüß first-key /);
  });

  test('credentials keep their role, and revoked ones stay revoked', async () => {
    const box = unpacked(commit);
    await startServer(box);
    const as = (name, ...args) => box.skep([...args, '--credentials', `${name}.json`]);
    expect(await as('ann', 'history', 'shop')).toMatchObject({ code: 0 });
    expect(await as('ann', 'restart', 'shop')).toMatchObject({ code: 1, stderr: expect.stringContaining('reader') });
    expect(await as('bob', 'history', 'shop')).toMatchObject({ code: 1, stderr: expect.stringContaining('revoked') });
  });

  test.for(TERRAFORMS)('$name plans no change to its state', async (cli, context) => {
    const box = unpacked(commit);
    await startServer(box);
    const terraform = await initTerraform(context, box, cli);
    expect((await terraform.run('state', 'list')).match(/^skep_/gm)).toHaveLength(5);
    expect(await terraform.run('plan', '-detailed-exitcode')).toContain('No changes');
  });
});
