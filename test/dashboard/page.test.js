import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply, cluster, statusOf } from '../apps/support.js';
import { request } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { act, linkOf, newPage, retype, see } from './browser.js';

const SLEEP = 'exec sleep 600';

test('sign in, watch a deploy, scale, restart, roll back, run a job, and find the last lines of a crash', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const dev = await box.dev();
  const [gate, poison] = ['gate', 'poison'].map((name) => join(box.scratch(), name));
  await page.goto(`${dev.url}/ui/#/apps`);
  await page.getByLabel('paste that link').fill('wrong');
  await page.keyboard.press('Enter');
  await see(page, 'does not accept that link');
  await page.goto(await linkOf(dev));
  await see(page, 'Nothing runs here yet');
  expect(page.url()).toBe(`${dev.url}/ui/#/`);

  const command = `until [ -e ${poison} ]; do sleep 0.1; done; echo "the disk is full" >&2; exit 9`;
  const web = { command, build: `until [ -e ${gate} ]; do sleep 0.1; done`, health: { command: 'true' } };
  await apply(box, { services: { web }, jobs: { report: { command: 'echo 12 rows' } } }, '--detach');
  await page.getByRole('link', { name: 'shop', exact: true }).first().click();
  await see(page.getByRole('status'), 'Revision 1 is deploying');
  await see(page, '0 of 1 healthy');
  writeFileSync(gate, '');
  await see(page, '1 of 1 healthy');
  await see(page, 'revision 1 is live');

  await act(page, 'Scale shop/web', (dialog) => retype(dialog.getByLabel('Instances'), '2'));
  await see(page, '2 of 2 healthy');
  expect((await statusOf(box)).services[0].desired).toBe(2);

  await see(page.getByRole('figure').last(), /[\d.]+[KM]B/);
  await act(page, 'Restart shop/web');
  await see(page, 'revision 2 is live');
  await act(page, 'Roll back shop to revision 1');
  await see(page, 'revision 3 is live');
  await see(page.getByRole('region', { name: 'Revisions' }), 'by admin · rollback to revision 1');

  await act(page, 'Run shop/report');
  await see(page.getByRole('region', { name: 'report' }), 'succeeded');
  await page.getByTitle('Show its output').click();
  await see(page.getByRole('log'), '12 rows');

  await page.keyboard.type('go');
  await see(page, 'No problems');
  writeFileSync(poison, '');
  await see(page.getByRole('region', { name: 'Problems' }), /shop\/web (is crashing|crashed)/);
  await see(page.getByRole('region', { name: 'Problems' }), 'the disk is full');

  await page.getByRole('button', { name: 'Sign out' }).click();
  await see(page, 'Sign in to skep');
  expect(faults).toEqual([]);
});

test('see why work waits, drain a cell, and ride out a restart of the server', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  await apply(box, { services: { web: { command: SLEEP } } });
  await box.cell(server, 'b', '--label', 'disk=ssd');
  await page.goto(`${server.url}/ui/#/cells/a`);
  await act(page, 'Drain a', (dialog) => see(dialog, 'would move to b'));
  await see(page, 'Drained: nothing is left');
  await see(page, 'is draining · by admin');
  await page.goto(`${server.url}/ui/#/cells/b`);
  await see(page, 'disk=ssd');
  await see(page.getByRole('region', { name: 'Work' }), 'shop/web/0');

  await server.stop();
  await see(page.getByRole('alert'), 'Disconnected since');
  expect(await page.getByRole('button', { name: 'Drain b' }).isDisabled()).toBe(true);
  await see(page, 'disk=ssd');
  await server.restart();
  await page.getByRole('alert').waitFor({ state: 'detached' });

  await apply(box, { app: 'huge', services: { web: { command: SLEEP, memory: '900GB' } } }, '--detach');
  await page.goto(`${server.url}/ui/#/apps/huge`);
  await see(page, 'Why 1 instance waits');
  await see(page, 'too little memory: 921600MB needed');
  expect(faults).toEqual([]);
});

test('a routed service shows the rate, errors and latency of its requests', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const dev = await box.dev();
  const app = `require('http').createServer((q, r) => r.writeHead(q.url === '/bad' ? 500 : 200).end()).listen(process.env.PORT, '127.0.0.1')`;
  await apply(box, { services: { web: { command: [process.execPath, '-e', app], port: 80, routes: ['app.test'] } } });
  for (const path of ['/', '/', '/', '/bad']) await request(new URL(dev.routerUrl).port, { path });
  await page.goto(await linkOf(dev));
  await page.goto(`${dev.url}/ui/#/apps/shop`);
  await see(page.getByRole('region', { name: 'web' }), /[\d.]+ requests a second, 25% errors, [\d.]+m?s at the median/);
  expect(faults).toEqual([]);
});

test('logs are merged, followed and filtered, and a link shares the filter', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const gate = join(box.scratch(), 'gate');
  const later = `echo early; until [ -e ${gate} ]; do sleep 0.1; done; echo late; ${SLEEP}`;
  await apply(box, { services: { web: { command: later }, worker: { command: `echo ailing >&2; ${SLEEP}` } } });
  const lines = () =>
    page
      .locator('.line > :last-child')
      .allTextContents()
      .then((texts) => texts.sort());
  await page.goto(`${server.url}/ui/#/apps/shop/logs`);
  await expect.poll(lines).toEqual(['ailing', 'early']);
  await server.stop();
  writeFileSync(gate, '');
  await server.restart();
  await expect.poll(lines).toEqual(['ailing', 'early', 'late']);

  await page.getByRole('button', { name: 'Switch theme' }).click();
  await page.keyboard.type('/LATE');
  await expect.poll(lines).toEqual(['late']);
  await page.reload();
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(19, 19, 21)');
  await expect.poll(lines).toEqual(['late']);
  await page.goto(`${server.url}/ui/#/apps/shop/logs?stream=stderr`);
  await expect.poll(lines).toEqual(['ailing']);
  expect(faults).toEqual([]);
});
