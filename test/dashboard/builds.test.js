import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply, cluster, writeFiles } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { act, newPage, see } from './browser.js';

test("a build's output shows as it is written, and the build can fail, be cancelled and be looked up", async (context) => {
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box);
  const gate = (name) => `until [ -e ${box.scratch()}/${name} ]; do sleep 0.05; done`;
  const open = (name) => writeFileSync(join(box.scratch(), name), '');
  writeFiles(box, { 'web/file': '' });
  const build = (run) => apply(box, { jobs: { web: { source: 'web', build: { run }, command: 'true' } } }, '--detach');
  const panel = page.getByRole('region', { name: 'Build of web' });

  await build(`echo '<b>first</b>'; ${gate('one')}; echo second; ${gate('two')}; echo broken >&2; exit 3`);
  await page.goto(`${server.url}/ui/#/apps/shop`);
  await see(panel, 'It has not begun');
  await box.cell(server, 'a');
  await see(panel.getByRole('log'), '<b>first</b>');
  open('one');
  await see(panel.getByRole('log'), 'second');
  open('two');
  await see(panel, 'It failed: it exited with status 3');
  await see(panel, 'broken');

  await build(gate('never'));
  await see(panel, 'building');
  await act(page, 'Cancel the builds of shop');
  await see(page, 'the build of web was cancelled');

  await build('echo all well');
  await see(page.locator('.heading'), 'Revision 3');
  await page.getByRole('link', { name: 'build of web' }).first().click();
  await see(page.getByRole('log'), 'all well');
  expect(faults).toEqual([]);
});
