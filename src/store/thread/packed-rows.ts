import { asBuffer, type Edit } from '../backend.js';
import type { Write } from '../store.js';

/** A page of rows on its way out of the store's thread, which thus never makes a string of a value. */
export interface PackedRows {
  /** Kind, key, kind, key and so on. */
  readonly places: readonly string[];
  /** Of each value, or -1 if there is none. */
  readonly sizes: readonly number[];
  readonly values: Uint8Array;
}

export function packRows(edits: readonly Edit[], valueOf: (edit: Edit) => Buffer | undefined): PackedRows {
  const [places, sizes, values]: [string[], number[], Buffer[]] = [[], [], []];
  for (const edit of edits) {
    const value = valueOf(edit);
    places.push(edit.kind, edit.key);
    sizes.push(value?.length ?? -1);
    if (value) values.push(value);
  }
  return { places, sizes, values: Buffer.concat(values) };
}

export function unpackRows({ places, sizes, values }: PackedRows): Write[] {
  const bytes = asBuffer(values);
  let end = 0;
  return sizes.map((size, at) => ({
    kind: places[2 * at]!,
    key: places[2 * at + 1]!,
    value: size < 0 ? undefined : bytes.toString('latin1', end, (end += size)),
  }));
}
