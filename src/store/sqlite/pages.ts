import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { asBuffer, type Entry, type Page, PAGE_ROWS, type Shelf } from '../backend.js';

/** Unless one entry is larger. SQLite makes no value of more than 1 GB. */
const PAGE_BYTES = 8 * 2 ** 20;

/** A page as one row: the driver takes several times as long to hand over each value by itself. */
interface Packed {
  readonly last: number | null;
  /** JSON arrays, with an item for each entry. */
  readonly kinds: string;
  readonly keySizes: string;
  readonly valueSizes: string;
  /** Each key, followed by its value. */
  readonly bytes: Uint8Array;
}

function entriesIn(packed: Packed): Entry[] {
  const bytes = asBuffer(packed.bytes);
  const [keySizes, valueSizes] = [JSON.parse(packed.keySizes) as number[], JSON.parse(packed.valueSizes) as number[]];
  let end = 0;
  return (JSON.parse(packed.kinds) as string[]).map((kind, at) => {
    const [keyAt, valueAt] = [end, end + keySizes[at]!];
    end = valueAt + valueSizes[at]!;
    return { kind, key: bytes.toString('utf8', keyAt, valueAt), value: bytes.subarray(valueAt, end) };
  });
}

// Not with `iterate`: this driver's iterator lets its statement be collected, and then crashes the process.
export function* pagesOf(reader: DatabaseSyncInstance, shelf: Shelf): Generator<Page> {
  const next = `FROM ${shelf} WHERE rowid > ? ORDER BY rowid LIMIT ?`;
  const measure = reader.prepare(
    `SELECT total(size) AS bytes FROM (SELECT length(key) + length(value) AS size ${next})`,
  );
  const select = reader.prepare(`
    SELECT max(rowid) AS last, json_group_array(kind) AS kinds, json_group_array(length(key)) AS keySizes,
      json_group_array(length(value)) AS valueSizes, CAST(group_concat(key || value, '') AS BLOB) AS bytes
    FROM (SELECT rowid, kind, key, value ${next})`);
  for (let after = 0; ;) {
    let rows = PAGE_ROWS[shelf];
    while (rows > 1 && (measure.all(after, rows)[0] as { bytes: number }).bytes > PAGE_BYTES) rows >>= 1;
    const packed = select.all(after, rows)[0] as Packed;
    if (packed.last === null) return;
    after = packed.last;
    yield { shelf, entries: entriesIn(packed) };
  }
}
