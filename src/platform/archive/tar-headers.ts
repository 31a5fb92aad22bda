// Looks at each entry's headers on their way to the tar parser, for what that parser garbles or refuses.
import { Header } from 'tar';

const BLOCK_BYTES = 512;
/** The parser skips larger ones too. */
const MAX_HEADER_BYTES = 2 ** 20;

export interface EntryHeaders {
  name: string;
  header: Header;
  /** Of its extended header, whose values may be binary. */
  records: ReadonlyMap<string, Buffer>;
}

const padded = (bytes: number): number => BLOCK_BYTES * Math.ceil(bytes / BLOCK_BYTES);

/** Each record is `LENGTH NAME=VALUE\n`. */
function recordsIn(header: Buffer): Map<string, Buffer> {
  const records = new Map<string, Buffer>();
  for (let at = 0, length; (length = parseInt(header.toString('latin1', at, at + 10))) > 0; at += length) {
    const record = header.subarray(at, at + length - 1);
    const equals = record.indexOf('=');
    records.set(record.toString('latin1', record.indexOf(' ') + 1, equals), record.subarray(equals + 1));
  }
  return records;
}

/** The headers at the start of `data`, or undefined if it needs more. */
function headersIn(data: Buffer): (EntryHeaders & { bytes: number; contentBytes: number }) | undefined {
  if (data.length < BLOCK_BYTES) return undefined;
  const first = new Header(data);
  const { size = 0 } = first;
  const at = first.type === 'ExtendedHeader' && size <= MAX_HEADER_BYTES ? BLOCK_BYTES + padded(size) : 0;
  if (data.length < at + BLOCK_BYTES) return undefined;
  const header = at > 0 ? new Header(data, at) : first;
  const records = recordsIn(data.subarray(BLOCK_BYTES, at > 0 ? BLOCK_BYTES + size : 0));
  const name = records.get('path')?.toString() ?? header.path ?? '';
  const contentBytes = padded(Math.max(0, Number(records.get('size')?.toString()) || (header.size ?? 0)));
  return { name, header, records, bytes: at + BLOCK_BYTES, contentBytes };
}

/** The same archive, but where `visit` returns other headers for an entry. */
export async function* visitHeaders(
  archive: AsyncIterable<Buffer>,
  visit: (entry: EntryHeaders) => Buffer | undefined,
): AsyncGenerator<Buffer> {
  /** Headers that the next chunk completes, and where in them and that chunk the next headers begin. */
  let [pending, at]: [Buffer, number] = [Buffer.alloc(0), 0];
  for await (const chunk of archive) {
    const data = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    let passed = 0;
    while (at < data.length) {
      let entry;
      try {
        entry = headersIn(data.subarray(at));
      } catch {
        // The parser says more about a damaged archive.
        at = Infinity;
      }
      if (!entry) break;
      const mended = visit(entry);
      if (mended) {
        yield Buffer.concat([data.subarray(passed, at), mended]);
        passed = at + entry.bytes;
      }
      at += entry.bytes + entry.contentBytes;
    }
    const end = Math.min(at, data.length);
    if (end > passed) yield data.subarray(passed, end);
    [pending, at] = [data.subarray(end), at - end];
  }
  if (pending.length > 0) yield pending;
}
