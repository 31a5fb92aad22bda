// Destroys every machine of a cluster, and brings it back from each kind of repository. It needs root, and
// storage.sh, restic.sh and postgresql.sh of .ci/peers. It runs in a network namespace of its own.
import { execFileSync, spawnSync } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { sandbox } from '../test/support/cluster.js';
import { findOnPath } from '../test/support/peers.js';
import { drill } from '../test/volumes/proofs.js';
import { HAS_STORAGE, startS3, startSftp } from '../test/volumes/storage.js';
import { report } from './support/measure.js';

const PLACES = { S3: startS3, SFTP: startSftp, 'a folder': (box) => ({ location: join(box.folder, 'repository') }) };
const network = readlinkSync('/proc/self/ns/net');

if (!HAS_STORAGE) throw new Error('run .ci/peers/storage.sh and .ci/peers/restic.sh');
if ((process.argv[2] ?? network) === network) {
  const again = ['--net', process.execPath, import.meta.filename, network];
  process.exit(spawnSync('unshare', again, { stdio: 'inherit' }).status ?? 1);
}
execFileSync(findOnPath('ip'), ['link', 'set', 'lo', 'up']);

for (const [name, start] of Object.entries(PLACES)) {
  const box = sandbox(null);
  try {
    report(`from nothing to apps and data, with ${name}`, (await drill(box, await start(box))) / 1000, 's');
  } finally {
    await box.close();
  }
}
