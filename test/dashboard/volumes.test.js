import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apply, cluster } from '../apps/support.js';
import { sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { must, useRepository } from '../volumes/support.js';
import { act, newPage, see } from './browser.js';

test('a service is backed up from its page, which lists its snapshots and says what fails', async (context) => {
  needPeer(context, findOnPath('restic'), "Debian's restic (.ci/peers/restic.sh)");
  const { page, faults } = await newPage(context);
  const box = sandbox();
  const { server } = await cluster(box, 'a');
  const service = { command: 'echo x >data/file; exec sleep 600', rollout: { watch: 0 }, volumes: { data: 'data' } };
  await apply(box, { services: { db: service, db2: service } });
  const [volumes, snapshots] = ['Volumes', 'Snapshots'].map((name) => page.getByRole('region', { name }));

  await page.goto(`${server.url}/ui/#/apps/shop`);
  await volumes.getByRole('link', { name: 'shop/db/data' }).click();
  await see(snapshots, 'backups need the settings backup.repository');
  await see(volumes, 'never');
  expect(await volumes.getByText('shop/db2').count()).toBe(0);

  const repository = join(box.folder, 'repository');
  await useRepository(box, repository, 'secret');
  await act(page, 'Back up shop/db now');
  await see(snapshots, /^[0-9a-f]{8}$/);
  await see(volumes.locator('[data-column="Last backup"]'), 'ago');

  renameSync(repository, `${repository}-away`);
  await act(page, 'Back up shop/db now');
  await see(volumes, 'does not find the repository');

  await must(box, 'remove', 'shop', '--yes');
  await page.keyboard.type('gv');
  await see(page.getByRole('row', { name: 'shop/db2/data' }), 'unused');
  await page.getByRole('searchbox').fill('Shop/DB2 ');
  await expect.poll(() => page.locator('tbody tr, .notice').count()).toBe(1);
  expect(faults).toEqual([]);
});
