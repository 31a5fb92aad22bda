import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { formatCredentials } from '../../src/client/credentials.js';
import { apply, cluster, statusOf } from '../apps/support.js';
import { anLrp, aTask, bbsAt, send } from '../support/bbs.js';
import { sandbox } from '../support/cluster.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';
import { act, linkOf, newPage, retype, see } from './browser.js';

const MARKUP = '<img src=x onerror=alert(1)></script>';
const SHOP = { services: { web: { command: 'exec sleep 600' } }, jobs: { report: { command: 'true' } } };
const SCALE = '/api/v1/apps/shop/services/web/instances';

const startUi = (box, ...flags) => box.daemon(['ui', '--listen', '127.0.0.1:0', ...flags]);
const ask = async (url, method, path, headers, body = '') =>
  (await send(url, { method, path }, Buffer.from(body), headers)).resume().statusCode;

test('markup in a name, an annotation or a log line stays text, in views that fit a phone', async (context) => {
  const { page, faults } = await newPage(context, { viewport: { width: 360, height: 700 } });
  const box = sandbox();
  const { server } = await cluster(box);
  await box.cell(server, 'a', '--zone', MARKUP);
  const bbs = bbsAt(server.url);
  await bbs.call('/v1/desired_lrp/desire.r2', {
    desiredLrp: anLrp('raw', { domain: MARKUP, annotation: MARKUP, placementTags: [MARKUP] }),
  });
  await bbs.call('/v1/tasks/desire.r2', aTask('task', { annotation: MARKUP }));
  await apply(box, { services: { web: { command: `echo '${MARKUP}'; exit 1` } } });

  const encoded = encodeURIComponent(MARKUP);
  const views = [
    '',
    'apps/shop',
    'apps/shop/logs',
    'cells',
    'cells/a',
    'lrps',
    'lrps/raw',
    'tasks',
    'timeline',
    `apps/${encoded}`,
  ];
  for (const view of views) {
    await page.goto(`${server.url}/ui/#/${view}`);
    // The view before has gone by the next frame.
    await page.evaluate('new Promise(requestAnimationFrame)');
    await see(page, MARKUP);
    expect(await page.locator('main img').count(), view).toBe(0);
    expect(await page.evaluate('document.documentElement.scrollWidth'), view).toBeLessThanOrEqual(360);
  }
  expect(faults).toEqual([]);
  // Even a slip in the page could not turn text into elements.
  await expect(page.evaluate(`document.body.innerHTML = '<b>'`)).rejects.toThrow(/TrustedHTML|Sink type mismatch/);
});

test('through skep ui, a deployer sees only its apps, and can act on them', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const server = await secureServer(box);
  await joinedCell(box, server, 'a');
  const failing = { services: { web: { command: 'exec sleep 600', memory: '900GB' } } };
  await apply(box, failing, '--app', 'payroll', '--detach');
  await apply(box, SHOP);
  const deployer = await server.deployer('ci', { apps: ['shop'] });
  const link = await linkOf(await startUi(box, '--credentials', formatCredentials(deployer)));
  const refused = [];
  page.on('response', (response) => response.status() >= 400 && refused.push(response.url()));
  await page.goto(link);
  await see(page, 'ci (deployer)');
  const sections = page.getByRole('navigation', { name: 'Sections' }).getByRole('link');
  expect(await sections.allTextContents()).toEqual([
    'Overview',
    'Problems',
    'Apps',
    'Volumes',
    'Timeline',
    'LRPs',
    'Tasks',
  ]);
  for (const [view, text] of [
    ['', 'Nothing of your apps crashes'],
    ['apps', 'shop'],
    ['timeline', 'is live'],
    ['lrps', 'shop__web'],
    ['volumes', 'Volumes'],
    ['problems', 'No problems'],
    ['apps/shop', '1 of 1 healthy'],
  ]) {
    await page.goto(new URL(`#/${view}`, link).href);
    await page.evaluate('new Promise(requestAnimationFrame)');
    await see(page.locator('main'), text);
    expect(await page.content(), view).not.toMatch(/payroll|#\/cells|Cells ready/);
  }
  await act(page, /^Scale/, (dialog) => retype(dialog.getByRole('spinbutton'), '2'));
  await see(page, '2 of 2 healthy');
  expect(refused).toEqual([]);
  await page.goto(new URL('#/apps/payroll', link).href);
  await see(page, 'the deployer ci may use only shop');
  expect(faults).toEqual([]);
});

test('through skep ui, a reader of a secure cluster sees all and can change nothing', async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const server = await secureServer(box);
  await joinedCell(box, server, 'a');
  await apply(box, SHOP);
  const file = join(box.folder, 'reader.json');
  writeFileSync(file, formatCredentials(await server.identity('reader', 'support')));
  const ui = await startUi(box, '--credentials', file);
  const link = await linkOf(ui);
  await page.goto(link);
  await see(page, 'support (read only)');
  for (const [view, text] of [
    ['apps/shop', '1 of 1 healthy'],
    ['cells/a', 'shop/web/0'],
  ]) {
    await page.goto(new URL(`#/${view}`, link).href);
    await see(page, text);
    expect(await page.locator('main button:not(th *)').count()).toBe(0);
  }
  const authorization = `Bearer ${link.split('=')[1]}`;
  expect(await ask(link, 'PUT', SCALE, { authorization }, '{"instances":0}')).toBe(403);
  expect(await ask(link, 'PUT', '/api/v1/cells/a/drain', { authorization })).toBe(403);

  await server.stop();
  await page.reload();
  await see(page, 'This page keeps trying');
  await server.restart();
  await see(page, 'shop/web/0');
  await box.skep(['credentials', 'revoke', 'support']);
  await see(page, 'Your access has ended');
  expect(await page.getByText('shop').count()).toBe(0);
  expect(faults).toEqual([]);
  expect(await ui.stop()).toMatchObject({ code: 0 });
});

test('skep ui lends its credentials only to its own page, with its own token', async () => {
  const box = sandbox();
  await box.dev();
  await apply(box, SHOP);
  const link = await linkOf(await startUi(box));
  const authorization = `Bearer ${link.split('=')[1]}`;
  const scale = (headers, path = SCALE) => ask(link, 'PUT', path, headers, '{"instances":2}');
  expect({
    none: await scale({}),
    wrong: await scale({ authorization: 'Bearer wrong' }),
    origin: await scale({ authorization, origin: 'http://localhost:1' }),
    host: await scale({ authorization, host: 'rebound.example' }),
    viaPage: await ask(link, 'GET', '/ui/../api/v1/apps'),
    bbs: await ask(link, 'POST', '/v1/domains/list', { authorization }),
  }).toEqual({ none: 401, wrong: 401, origin: 403, host: 403, viaPage: 404, bbs: 404 });
  expect((await statusOf(box)).services[0].desired).toBe(1);
  expect(await scale({ authorization })).toBe(200);
  expect((await statusOf(box)).services[0].desired).toBe(2);
  expect(await box.skep(['ui', '--listen', '0.0.0.0:0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('loopback only'),
  });
});

test('a page of another origin can neither act nor frame the dashboard, even with --insecure', async (context) => {
  const { page } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box);
  const other = createServer((_, response) =>
    response.setHeader('Content-Type', 'text/html').end(`<iframe src="${server.url}/ui/"></iframe>`),
  );
  onTestFinished(() => other.close().closeAllConnections());
  await once(other.listen(0, '127.0.0.1'), 'listening');
  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  expect(page.frames().map((frame) => frame.url())).not.toContain(`${server.url}/ui/`);

  const body = JSON.stringify({ manifest: JSON.stringify({ app: 'shop', ...SHOP }) });
  await page.evaluate(
    ([url, body]) => fetch(url, { method: 'POST', mode: 'no-cors', body }).then(() => {}),
    [`${server.url}/api/v1/apps`, body],
  );
  expect(JSON.parse((await box.skep(['status', '--json'])).stdout)).toEqual([]);
  expect(await ask(server.url, 'POST', '/api/v1/apps', {}, body)).toBe(200);
});
