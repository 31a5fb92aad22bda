import { expect, test } from 'vitest';
import { apply, cluster, statusOf } from '../apps/support.js';
import { webService } from '../problems/support.js';
import { startRouter } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { act, linkOf, newPage, retype, see } from './browser.js';

const SLEEPER = { command: 'exec sleep 600', memory: '10MB', rollout: { watch: 0 } };

test('totals, badges and problems follow a drain and a dead cell', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box);
  const a = await box.cell(server, 'a');
  await apply(box, { services: { db: { ...SLEEPER, volumes: { data: 'data' } } } });
  await Promise.all([box.cell(server, 'b'), startRouter(box, server)]);
  await page.goto(`${server.url}/ui/#/cells/b`);
  await act(page, 'Drain b');
  await see(page.locator('.heading'), 'drained');
  await expect.poll(() => page.evaluate('document.activeElement.tagName')).not.toBe('BODY');
  await page.keyboard.type('go');
  await see(page.getByRole('link', { name: /Cells ready/ }), '1 of 2');

  await page.goto(`${server.url}/ui/#/cells/a`);
  await act(page, 'Drain a');
  await see(page.getByRole('region', { name: 'Problems' }), 'shop/db: has volumes here');
  await act(page, 'Uncordon a');

  await a.stop('SIGKILL');
  await page.goto(`${server.url}/ui/#/`);
  await see(page.getByRole('link', { name: /Instances running/ }), '0 of 1');
  await page.goto(`${server.url}/ui/#/lrps?q=Shop/DB+`);
  await page.locator('td a').first().click();
  await see(page.getByRole('region', { name: 'Definition' }), '0 of 1');
  await see(page.getByRole('region', { name: 'Problems' }), 'not connected');
  await page.goto(`${server.url}/ui/#/apps/shop/logs`);
  await see(page, 'Output may be missing from 1 cell');
  await page.goto(`${server.url}/ui/#/problems`);
  await see(page.getByRole('region', { name: 'Problems' }), 'a is lost');
  await page.goto(`${server.url}/ui/#/apps/shop/logs`);
  await see(page, 'Output may be missing from 1 cell');
  await a.restart();
  await page.getByText('Output may be missing').waitFor({ state: 'detached' });

  await page.goto(`${server.url}/ui/#/cluster`);
  await see(page.getByRole('region', { name: 'Servers' }), 'active');
  await see(page.getByRole('region', { name: 'Routers' }), 'ready');
  expect(faults).toEqual([]);
});

test('a rollout is one entry, and a scaling another', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  await apply(box, { services: { web: SLEEPER, worker: SLEEPER } });
  await page.goto(server.url);
  await see(page, 'No problems');
  await page.goto(`${server.url}/ui/#/apps/shop`);
  await act(page, 'Restart shop/web');
  await see(page.getByRole('region', { name: 'worker' }), 'unchanged since revision 1');
  await expect.poll(async () => (await statusOf(box)).services[0].stopping).toBe(0);
  await act(page, 'Scale shop/web', async (dialog) => {
    await retype(dialog.getByLabel('Instances'), '999999999');
    await page.keyboard.press('Enter');
    await see(dialog, /instances: must be at most \d+/);
    await retype(dialog.getByLabel('Instances'), '2');
  });
  await expect.poll(() => page.evaluate('document.activeElement.ariaLabel')).toBe('Scale shop/web');

  await page.goto(`${server.url}/ui/#/timeline?app=+Shop+&until=2999-01-01T00:00:00Z`);
  await see(page, 'revision 2 is live');
  expect(await page.getByText(/scaled/).allTextContents()).toEqual([expect.stringContaining('from 1 to 2')]);
  expect(await page.getByText(/no longer desired|is deploying/).count()).toBe(0);
  await page
    .getByText(/^\d+ steps/)
    .first()
    .click();
  await see(page, 'no longer desired');
  await page.getByRole('link', { name: 'Timeline' }).click();
  await expect.poll(() => page.getByLabel('Up to').inputValue()).toBe('');
  await page.getByRole('searchbox', { name: 'App' }).fill('shop/worker');
  await see(page, /shop\/worker\/0 running/);
  await page.keyboard.press('Escape');
  await page.keyboard.type('ga');
  await expect.poll(() => page.url()).toMatch(/#\/apps$/);
  expect(faults).toEqual([]);
});

test('lists are sorted, filtered and paged, a task has a page, and a run starts once and can be cancelled', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box);
  await apply(box, { jobs: { report: { command: 'true' } } }, '--detach');
  await page.goto(`${server.url}/ui/#/apps/shop`);
  await page.route('**/api/v1/runs/*', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await act(page, 'Run shop/report', async (dialog) => {
    await dialog.getByRole('button', { name: 'Run' }).click();
    await see(dialog, 'does not answer');
  });
  await act(page, /^Cancel run/);
  await see(page.getByRole('region', { name: 'report' }), 'cancelled');
  expect((await (await fetch(`${server.url}/api/v1/apps/shop/runs`)).json()).runs).toHaveLength(1);

  const body = JSON.stringify({ command: ['true'] });
  const start = (number) => fetch(`${server.url}/api/v1/runs/t-${number}`, { method: 'PUT', body });
  await Promise.all(Array.from({ length: 120 }, (_, number) => start(number + 1)));
  const firsts = async () => (await page.locator('td:first-child').allTextContents()).slice(0, 3).join();
  await page.goto(`${server.url}/ui/#/tasks`);
  await page.getByLabel('State', { exact: true }).selectOption('waiting');
  await page.getByRole('button', { name: 'Task guid' }).click();
  await expect.poll(firsts).toBe('t-1,t-2,t-3');
  await page.getByRole('link', { name: 'Next page' }).click();
  await see(page, '51–100 of 120');
  expect((await page.getByRole('columnheader').first().boundingBox()).y).toBeGreaterThan(0);
  await page.getByRole('link', { name: 'Previous page' }).click();
  await see(page, '1–50 of 120');
  await page.getByRole('button', { name: 'Task guid' }).click();
  await expect.poll(firsts).toBe('t-120,t-119,t-118');
  await page.getByRole('link', { name: 't-120' }).click();
  await see(page.getByRole('region', { name: 'Task' }), 'Why it waits');
  expect(faults).toEqual([]);
});

test('a search finds old and coloured lines on several cells, and older and longer lines can be had', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box, 'a', 'b');
  const odd = String.raw`\033[31mERROR\033[0m payment\n\033(B\033[38:5:9m\033]8;;http://a.test\033\\link\033]8;;\033\\\n1%%\r100%%\r\n`;
  const command = `printf '${odd}'; seq -f 'line %g.' 600; printf '%05000d end\\n' 0; exec sleep 600`;
  await apply(box, { services: { web: { ...SLEEPER, command, instances: 2 } } });
  const lines = () => page.locator('.line > :last-child').allTextContents();
  await page.goto(`${server.url}/ui/#/apps/shop/logs`);
  await see(page, 'Older lines are not shown');
  await page.getByRole('button', { name: 'Show 1,004 more characters' }).last().click();
  await see(page, /0 end$/);
  await page.getByRole('button', { name: 'Load older lines' }).click();
  await expect.poll(lines).toEqual(expect.arrayContaining(['ERROR payment', 'link', '100%', 'line 1.']));
  await page.getByText('Older lines are not shown').waitFor({ state: 'detached' });

  await page.getByLabel('Filter lines').fill('line 50. ');
  await expect.poll(lines).toEqual(['line 50.', 'line 50.']);
  await page.getByLabel('Filter lines').fill('error payment');
  await expect.poll(lines).toEqual(['ERROR payment', 'ERROR payment']);
  await page.getByLabel('Filter lines').fill('31m');
  await see(page, 'No line matches');
  expect(faults).toEqual([]);
});

test("a service's page charts its last day with its deploys, and lists its certificates", async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const dev = await box.dev();
  await apply(box, { services: { web: webService(box, { routes: ['app.test', 'https://safe.test'] }) } });
  // The server would need hours for these.
  const figures = { samples: 1, cpu: 0.2, memoryBytes: 5e7, requestsPerSecond: 40, errorsPerSecond: 1, p99Ms: 80 };
  const points = [3, 2, 1, 0].map((hours) => ({ ...figures, timeMs: Date.now() - hours * 3_600_000 }));
  await page.route('**/web/history', (route) => route.fulfill({ json: { points } }));
  await page.goto(await linkOf(dev));
  await page.goto(`${dev.url}/ui/#/apps/shop`);
  await see(page.getByRole('row', { name: /safe.test/ }), /own CA/);
  for (const label of ['Requests', 'Errors', 'Latency', 'CPU', 'Memory']) await see(page.getByRole('figure'), label);
  await act(page, 'Restart shop/web');
  await page.locator('.mark', { hasText: 'revision 2' }).first().waitFor({ state: 'attached' });
  expect(faults).toEqual([]);
});
