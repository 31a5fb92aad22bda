import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, Sharing, Swap } from '../backend.js';
import type { RotationProgress } from '../store.js';
import { labelOf } from './cipher.js';
import { type Key, prependNewKey } from './key-file.js';
import type { Keyring } from './keyring.js';

/** Standbys read their key file several times a second, and one that has stopped counts for 5 s more. */
const STANDBY_PATIENCE_MS = 6000;
const STANDBY_POLL_MS = 100;
/** Commits wait behind each swap. */
const SWAPS_AT_ONCE = 250;

async function requireOnStandbys(sharing: Sharing, { label, fingerprint }: Key): Promise<void> {
  for (const deadlineMs = performance.now() + STANDBY_PATIENCE_MS; ; await sleep(STANDBY_POLL_MS)) {
    const lacking = (await sharing.standbys()).filter(({ fingerprints }) => !fingerprints.includes(fingerprint));
    if (lacking.length === 0) return;
    if (performance.now() < deadlineMs) continue;
    const names = lacking.map(({ name }) => name).join(', ');
    throw new Error(
      `the standby on ${names} lacks the key "${label}" and could not take over. Add it to its key file.`,
    );
  }
}

/** At every step the file has each key that a value is under, and the database has it registered. */
export async function* rotateKey(backend: Backend, keyring: Keyring): AsyncGenerator<RotationProgress> {
  const { path, isOwn } = keyring.file;
  if (isOwn) {
    await keyring.readFile();
    prependNewKey(path);
  }
  const keys = await keyring.readFile();
  const [{ label }, ...others] = keys;
  if (backend.sharing) await requireOnStandbys(backend.sharing, keys[0]);
  await keyring.use(keys);
  // Writes land in order, so none under an earlier key is still on its way after this one.
  await backend.write('keys', []);

  const progress = { key: label, generated: isOwn, reencrypted: 0 };
  yield { ...progress };
  const { cipher } = keyring;
  for await (const { shelf, entries } of backend.snapshot(['settled', 'records', 'chunks'])) {
    const stale = entries.filter(({ value }) => (labelOf(value) ?? label) !== label);
    for (let from = 0; from < stale.length; from += SWAPS_AT_ONCE) {
      // A value that has changed since the snapshot is under the new key already, and its swap does nothing.
      const swaps = stale.slice(from, from + SWAPS_AT_ONCE).map((entry): Swap => {
        return { ...entry, expected: entry.value, value: cipher.seal(shelf, entry, cipher.open(shelf, entry)) };
      });
      await backend.swap(shelf, swaps);
      progress.reencrypted += swaps.length;
      yield { ...progress };
    }
  }
  // A reload reads the file again, and may have found yet another first key.
  if (keyring.cipher !== cipher) throw new Error('the server reloaded its keys meanwhile');
  const retired = (await backend.all('keys')).filter(({ key }) => key !== label);
  await backend.write(
    'keys',
    retired.map(({ kind, key }) => ({ kind, key })),
  );
  yield { ...progress, unused: others.map((key) => key.label) };
}
