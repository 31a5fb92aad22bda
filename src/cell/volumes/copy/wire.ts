// Changes as bytes. Each is two lengths, then a header of JSON, then its data if it has any.
import { type TreeChange, treeChange } from './changes.js';

const LENGTHS_BYTES = 8;
const MAX_FRAME_BYTES = 4 * 1024 * 1024;
const NOTHING = Buffer.alloc(0);

export async function* encodeChanges(changes: AsyncIterable<TreeChange>): AsyncGenerator<Buffer> {
  for await (const change of changes) {
    const header = Buffer.from(JSON.stringify({ ...change, data: undefined }));
    const data = change.kind === 'data' ? change.data : NOTHING;
    const frame = Buffer.concat([Buffer.alloc(LENGTHS_BYTES), header, data]);
    frame.writeUInt32BE(header.length, 0);
    frame.writeUInt32BE(data.length, 4);
    yield frame;
  }
}

/** A stream that was cut just ends, so only an `end` shows that a pass is whole. */
export async function* decodeChanges(chunks: AsyncIterable<Buffer>): AsyncGenerator<TreeChange> {
  let waiting: Buffer[] = [];
  let [have, need] = [0, LENGTHS_BYTES];
  for await (const chunk of chunks) {
    waiting.push(chunk);
    have += chunk.length;
    if (have < need) continue;
    let rest = waiting.length === 1 ? chunk : Buffer.concat(waiting);
    while (rest.length >= (need = frameBytesOf(rest))) {
      const dataAt = LENGTHS_BYTES + rest.readUInt32BE(0);
      const header = JSON.parse(rest.toString('utf8', LENGTHS_BYTES, dataAt)) as object;
      yield treeChange.parse({ ...header, data: rest.subarray(dataAt, need) });
      rest = rest.subarray(need);
    }
    [waiting, have] = [[rest], rest.length];
  }
}

function frameBytesOf(start: Buffer): number {
  if (start.length < LENGTHS_BYTES) return LENGTHS_BYTES;
  const bytes = LENGTHS_BYTES + start.readUInt32BE(0) + start.readUInt32BE(4);
  if (bytes > MAX_FRAME_BYTES) throw new Error('the copy of the volume came in a form that this cell cannot read');
  return bytes;
}
