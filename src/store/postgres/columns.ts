// Entries as the array parameters of one statement.
import { createHash } from 'node:crypto';
import type { Entry, Place } from '../backend.js';

/** An index entry holds about 2,700 bytes, and a key may be longer. */
const LONGEST_PLAIN_ID = 512;
const BYTEA = 17;
const TEXT = 25;

/** The primary key. It starts with the place itself, so that neighbours share pages of the index. */
export function idOf({ kind, key }: Place): Buffer {
  const id = Buffer.from(`${kind}\0${key}`);
  if (id.length <= LONGEST_PLAIN_ID) return id;
  return Buffer.concat([id.subarray(0, LONGEST_PLAIN_ID), createHash('sha256').update(id).digest()]);
}

/** PostgreSQL's binary form of a one-dimensional array. The driver's own is hex in text: twice the bytes, and parsed. */
function arrayOf(type: number, items: readonly Buffer[]): Buffer {
  const array = Buffer.allocUnsafe(items.reduce((size, item) => size + 4 + item.length, 20));
  const [dimensions, hasNulls, firstIndex] = [1, 0, 1];
  let at = 0;
  for (const word of [dimensions, hasNulls, type, items.length, firstIndex]) at = array.writeInt32BE(word, at);
  for (const item of items) {
    at = array.writeInt32BE(item.length, at);
    array.set(item, at);
    at += item.length;
  }
  return array;
}

export const byteaArray = (items: readonly Buffer[]): Buffer => arrayOf(BYTEA, items);

/** The ids, kinds, keys and values. */
export function columnsOf(entries: readonly Entry[]): Buffer[] {
  const kinds = entries.map(({ kind }) => Buffer.from(kind));
  const keys = entries.map(({ key }) => Buffer.from(key));
  const values = entries.map(({ value }) => value);
  return [byteaArray(entries.map(idOf)), arrayOf(TEXT, kinds), byteaArray(keys), byteaArray(values)];
}

/** One statement may not touch a row twice. Keys are compared as they are stored, in UTF-8. */
export function lastOfEach<Item extends Place>(items: readonly Item[]): Item[] {
  const storedKey = (key: string): string => (/[\ud800-\udfff]/.test(key) ? Buffer.from(key).toString() : key);
  return [...new Map(items.map((item) => [`${item.kind}\0${storedKey(item.key)}`, item])).values()];
}

/** Takes `columnsOf` as the first four parameters. */
export const FROM_COLUMNS = 'SELECT * FROM unnest($1::bytea[], $2::text[], $3::bytea[], $4::bytea[])';
export const OR_REPLACE = 'ON CONFLICT (id) DO UPDATE SET value = excluded.value';
