import { expect, test } from 'vitest';
import { apply } from '../apps/support.js';
import { BUSYBOX } from '../containers/images.js';
import { isolated } from '../containers/isolated.js';
import { sharedFolder } from '../containers/support.js';
import { request } from '../router/support.js';
import { sandbox } from '../support/cluster.js';
import { linkOf, newPage, see } from './browser.js';

isolated(import.meta, () => {
  const { root } = sharedFolder();

  test('a routed container shows its requests and logs, and one that outgrows its memory says so', async (context) => {
    const { page, faults } = await newPage(context);
    const box = sandbox();
    const dev = await box.dev('--busybox', BUSYBOX, '--stack', `busybox=${root}`);
    const serve = 'echo serving from a container; echo hi >/tmp/index.html; exec busybox httpd -f -p $PORT -h /tmp';
    const web = { stack: 'busybox', command: serve, port: 8080, routes: ['app.test'] };
    expect((await apply(box, { services: { web } })).code).toBe(0);
    await request(new URL(dev.routerUrl).port, { path: '/' });
    await page.goto(await linkOf(dev));
    await page.goto(`${dev.url}/ui/#/apps/shop`);
    await see(page.getByRole('region', { name: 'web' }), '1 of 1 healthy');
    await see(page.getByRole('region', { name: 'web' }), /requests a second/);
    await page.goto(`${dev.url}/ui/#/apps/shop/logs`);
    await see(page.getByRole('log'), 'serving from a container');

    const greedy = { stack: 'busybox', memory: '16M', command: 'x=x; while :; do x=$x$x; done' };
    await apply(box, { app: 'greedy', services: { greedy } }, '--detach');
    await page.goto(`${dev.url}/ui/#/apps/greedy`);
    await see(page.locator('main'), /out of memory/i);
    expect(faults).toEqual([]);
    await dev.stop();
  });
});
