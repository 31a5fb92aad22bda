// The two ends of a move. The server carries the bytes between them, over the cells' links.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { PASS, type VolumeLabel, type VolumeStream } from '../../api/volumes/link.js';
import { same } from '../../manifest/manifest.js';
import type { Clock } from '../../platform/clock.js';
import { splitLines } from '../../platform/lines.js';
import { within } from '../waiting.js';
import { syncFileSystem } from './copy/disk.js';
import { TreeReader } from './copy/tree-reader.js';
import { TreeWriter } from './copy/tree-writer.js';
import { decodeChanges, encodeChanges } from './copy/wire.js';
import type { VolumeFolders } from './folders.js';
import type { Volumes } from './volumes.js';

/** The service has ended by the last pass, and only its container is yet to be removed. */
const RELEASE_WAIT_MS = 60_000;
const RECEIPT_BYTES = 8 * 2 ** 20;

export interface TransferParts {
  folders: VolumeFolders;
  volumes: Volumes;
  clock: Clock;
}

export function labelOf(folders: VolumeFolders, id: string): VolumeLabel {
  const { owner, filled } = folders.describe(id) ?? {};
  return { id, owner, filled };
}

/** The stream stays open when its input ends, for what is yet to be written. */
const inputOf = (stream: Duplex): AsyncIterable<Buffer> => stream.iterator({ destroyOnReturn: false });

export async function sendVolumes(
  { folders, volumes, clock }: TransferParts,
  { labels }: Extract<VolumeStream, { kind: 'volume-send' }>,
  stream: Duplex,
  signal: AbortSignal,
): Promise<void> {
  const ids = labels.map(({ id }) => id);
  const readers = labels.map(({ id, owner }) => {
    // No container has had it yet.
    if (!owner && !existsSync(folders.dataOf(id))) volumes.make(id);
    return new TreeReader(folders.dataOf(id), clock);
  });
  for await (const line of splitLines(inputOf(stream))) {
    const last = line === PASS.last;
    if (last) {
      const isFree = await within(
        clock,
        RELEASE_WAIT_MS,
        volumes.whenFree(ids, signal, () => true),
      );
      if (!isFree) throw new Error('a container still holds the volumes');
      if (
        !same(
          labels,
          ids.map((id) => labelOf(folders, id)),
        )
      )
        throw new Error('the volumes got another owner while they were copied');
    }
    for (const reader of readers) {
      for await (const frame of encodeChanges(reader.pass({ last, signal })))
        if (!stream.write(frame)) await once(stream, 'drain', { signal });
    }
    if (last) return void stream.resume().end();
  }
  throw new Error('the transfer ended before its last pass');
}

export async function receiveVolumes(
  { folders }: TransferParts,
  { operation, generation, labels, bytes: neededBytes }: Extract<VolumeStream, { kind: 'volume-receive' }>,
  stream: Duplex,
): Promise<void> {
  await folders.clearFor(operation, neededBytes);
  const writers = labels.map(({ id }) => new TreeWriter(folders.stage(operation, id)));
  let [bytes, toldBytes, passes, at, isWhole] = [0, 0, 0, 0, false];
  const tell = (): void => void stream.write(`${JSON.stringify({ bytes: (toldBytes = bytes), passes })}\n`);
  try {
    for await (const change of decodeChanges(inputOf(stream))) {
      await writers[at]!.apply(change);
      if (change.kind === 'data' && (bytes += change.data.length) - toldBytes >= RECEIPT_BYTES) tell();
      if (change.kind === 'end') at = (at + 1) % writers.length;
      isWhole = change.kind === 'end' && at === 0;
      if (!isWhole) continue;
      // Now, so that the pass for which the service is stopped has only its own data to sync.
      await syncFileSystem(folders.root);
      passes++;
      tell();
    }
  } finally {
    for (const writer of writers) writer.close();
  }
  if (!isWhole) throw new Error('the transfer ended in the middle of a pass');
  await folders.seal(operation, generation, labels);
  stream.end();
}
