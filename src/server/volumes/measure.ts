import type { Duplex } from 'node:stream';
import type * as z from 'zod';
import { measurement, type VolumeStream } from '../../api/volumes/link.js';
import { cells } from '../../core/cells/cells.js';
import { splitLines } from '../../platform/lines.js';
import type { ServerParts } from '../parts.js';

/** Has cells measure their copies and report the sizes. After `patienceMs`, the last known ones must do. */
export async function refreshSizes(
  { cells: links, clock, engine }: ServerParts,
  cellIds: readonly string[],
  patienceMs: number,
  volumes?: string[],
): Promise<void> {
  const able = cellIds.filter((id) =>
    cells.get(engine.peek(), id)?.description.features?.includes('volume-operations'),
  );
  const streams = able.flatMap(
    (id) => links.openStream(id, { kind: 'volume-measure', volumes } satisfies VolumeStream) ?? [],
  );
  const cancel = clock.after(patienceMs, () => streams.forEach((stream) => stream.destroy()));
  await Promise.allSettled(streams.map(readMeasurement));
  cancel();
}

export async function readMeasurement(stream: Duplex): Promise<z.infer<typeof measurement>> {
  let answer = '';
  for await (const line of splitLines(stream.end())) answer = line;
  return measurement.parse(JSON.parse(answer));
}
