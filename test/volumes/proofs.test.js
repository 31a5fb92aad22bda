// PostgreSQL under pgbench, through real SFTP and S3. bench/ has the same at full size.
import { beforeEach, expect, test } from 'vitest';
import { cluster } from '../apps/support.js';
import { isolated } from '../containers/isolated.js';
import { sandbox } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { PROGRAMS } from './bank.js';
import { drill, restoreBackupsTakenUnderLoad } from './proofs.js';
import { HAS_STORAGE, startS3, startSftp } from './storage.js';
import { jsonOf, useRepository } from './support.js';

const options = { timeout: 300_000 };

isolated(import.meta, () => {
  beforeEach((context) =>
    needPeer(context, HAS_STORAGE && PROGRAMS, 'run storage.sh, restic.sh and postgresql.sh in .ci/peers'),
  );

  test.concurrent('a backup to SFTP under load restores to a database that adds up', options, async (context) => {
    const box = sandbox(null);
    context.onTestFinished(() => box.close());
    const { location } = await startSftp(box);
    await cluster(box, 'a');
    await useRepository(box, location, 'secret');
    const [{ before }] = await restoreBackupsTakenUnderLoad(box, 1);
    expect(before.transfers).toBeGreaterThan(0);
  });

  test.concurrent('with every machine gone, the apps and their data come back from S3', options, async (context) => {
    const box = sandbox(context.onTestFinished);
    await drill(box, await startS3(box));
    expect(await jsonOf(box, 'cells')).toMatchObject([{ id: 'c' }]);
  });
});
