// The store's backup in a restic repository, for a machine that has no cluster to ask.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { chooseSnapshot } from '../../api/backups/choose.js';
import { repositoryLocation } from '../../api/backups/location.js';
import type { RepositoryAccess, Snapshot } from '../../api/backups/repository.js';
import { MAX_SETTING_BYTES } from '../../api/settings/endpoints.js';
import { Restic } from '../../cell/volumes/backup/restic.js';
import { listSnapshots, STORE_FILE } from '../../cell/volumes/backup/snapshots.js';
import { systemClock } from '../../platform/clock.js';
import { readValue } from '../read-value.js';
import { UsageError } from '../usage-error.js';

/** What `backup.env.NAME` would give. The settings themselves are in the store that is yet to be restored. */
const FOR_RESTIC = /^(AWS_\w+|RESTIC_CACERT|RESTIC_TLS_CLIENT_CERT)$/;
const BACKUP_VARIABLE = 'backup.env.';

/** The variables come from `settings` or the environment. So does the password, which is otherwise asked for. */
export async function accessFromUser(
  repository: string,
  settings: Record<string, string> = {},
): Promise<RepositoryAccess> {
  const { data: location, error } = repositoryLocation.safeParse(repository);
  if (error)
    throw new UsageError(`--repository ${error.issues[0]!.message.replaceAll('backup.env.', 'the variable ')}`);
  const given = Object.entries(process.env).filter(([name, value]) => value && FOR_RESTIC.test(name));
  const env: Record<string, string> = Object.fromEntries(
    location.startsWith('s3:') ? given.map(([name, value]) => [name, value!.trim()]) : [],
  );
  for (const [key, value] of Object.entries(settings)) {
    if (key.startsWith(BACKUP_VARIABLE)) env[key.slice(BACKUP_VARIABLE.length)] = value;
  }
  if (location.startsWith('s3:') && !(env.AWS_ACCESS_KEY_ID && env.AWS_SECRET_ACCESS_KEY))
    throw new UsageError('S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment');
  const wanted = { name: 'backup.password', what: 'a password', maxBytes: MAX_SETTING_BYTES, secret: true };
  return {
    location,
    env,
    password: (settings['backup.password'] || process.env.RESTIC_PASSWORD || (await readValue(wanted))).trim(),
  };
}

export async function fetchStore(
  access: RepositoryAccess,
  wanted: string | undefined,
  file: string,
): Promise<Snapshot> {
  const restic = new Restic(access, { clock: systemClock });
  const { signal } = new AbortController();
  await restic.open(signal);
  const snapshot = chooseSnapshot(await listSnapshots(restic, undefined, signal), wanted, {
    owner: "a server's store",
  });
  if (typeof snapshot === 'string') throw new Error(snapshot);
  const read: Parameters<Restic['run']>[1]['read'] = (stdout) =>
    pipeline(stdout, createWriteStream(file, { mode: 0o600 }));
  await restic.run(['dump', '--no-lock', snapshot.id, `/${STORE_FILE}`], { signal, read });
  return snapshot;
}
