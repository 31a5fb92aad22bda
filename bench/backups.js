// Ten backups of PostgreSQL under the full load of pgbench, each restored and audited.
import { join } from 'node:path';
import { cluster } from '../test/apps/support.js';
import { sandbox } from '../test/support/cluster.js';
import { restoreBackupsTakenUnderLoad } from '../test/volumes/proofs.js';
import { useRepository } from '../test/volumes/support.js';

const box = sandbox(null);
try {
  await cluster(box, 'a');
  await useRepository(box, join(box.folder, 'repository'), 'for the benchmark');
  const backups = await restoreBackupsTakenUnderLoad(box, 10);
  console.log(`${backups.length} backups add up. The last holds ${backups.at(-1).before.transfers} transfers or more.`);
} finally {
  await box.close();
}
