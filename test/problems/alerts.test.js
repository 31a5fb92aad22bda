import { afterAll, expect, test } from 'vitest';
import { apply, cluster } from '../apps/support.js';
import { onPostgres } from '../failover/servers.js';
import { sandbox } from '../support/cluster.js';
import { sharedPostgres } from '../support/postgres.js';
import { listed, problemsOf, webhook } from './support.js';

const postgres = sharedPostgres(afterAll);
const kinds = ({ messages }) => messages.map(({ state, kind }) => `${state} ${kind}`);

test('a test alert says whether it arrived, and never shows the path of the webhook', async () => {
  const box = sandbox();
  const [hook] = await Promise.all([webhook(), cluster(box)]);
  expect(await box.skep(['alerts', 'test'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('settings set alerts.webhook'),
  });
  await box.skep(['settings', 'set', 'alerts.webhook', hook.url]);
  expect((await box.skep(['alerts', 'test'])).code).toBe(0);
  expect(hook.messages).toMatchObject([{ state: 'open', kind: 'test', text: expect.stringContaining('test') }]);
  hook.status = 404;
  const failed = await box.skep(['alerts', 'test']);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('answered with status 404') });
  expect(failed.stderr).not.toContain('hunter2');
});

test('an alert that the webhook cannot take yet outlasts a failover, which is posted too', async (context) => {
  const box = sandbox();
  const database = await onPostgres(box, await postgres(context));
  const [hook, first] = [await webhook(), await database.server('first')];
  const second = await database.server('second');
  box.env.SKEP_SERVER = `${first.url},${second.url}`;
  await box.cell({ url: box.env.SKEP_SERVER }, 'a');
  const servers = async () => {
    const all = JSON.parse((await box.skep(['servers', '--json'])).stdout);
    return [first, second].map(({ url }) => all.find((server) => server.url === url)?.status);
  };
  await expect.poll(servers).toEqual(['active', 'standby']);

  hook.status = 503;
  await box.skep(['settings', 'set', 'alerts.webhook', hook.url]);
  await apply(box, { services: { web: { command: 'exit 3' } } });
  await expect.poll(() => hook.attempts).toBeGreaterThan(1);
  await listed(box).toContain('alerts-undelivered the cluster');
  expect(JSON.stringify([await problemsOf(box), first.output])).not.toContain('hunter2');
  await first.stop('SIGKILL');
  hook.status = 200;
  await expect.poll(() => kinds(hook)).toEqual(['open deploy-failed', 'open takeover']);
  expect(hook.messages[0]).toMatchObject({ app: 'shop', text: expect.stringContaining('shop/web') });
  expect(await servers()).toEqual(['lost', 'active']);
  expect((await box.skep(['events'])).stdout).toMatch(/server \S+ +took over from/);

  const back = await first.restart();
  await expect.poll(() => kinds(hook).slice(2), { timeout: 60_000 }).toEqual(['resolved takeover']);
  await back.stop('SIGKILL');
  await expect.poll(servers).toEqual(['lost', 'active']);
  expect((await problemsOf(box)).map(({ type }) => type)).toEqual(['deploy-failed', 'server-lost']);
}, 180_000);
