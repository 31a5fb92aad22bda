import type { Page, PageQuery } from '../../api/overview.js';

const DEFAULT_LIMIT = 50;

export interface Listing<Item, Key, Row> {
  readonly items: Iterable<Item>;
  /** Different for each item. */
  keyOf(item: Item): Key;
  /** What a search looks into. */
  wordsOf(item: Item): readonly (string | undefined)[];
  rowOf(item: Item): Row;
}

/** One pass that keeps only a page's worth, since sorting a whole cluster would hold up the server. */
export function pageOf<Item, Key extends string | number, Row>(
  { items, keyOf, wordsOf, rowOf }: Listing<Item, Key, Row>,
  { q, after, limit = DEFAULT_LIMIT }: PageQuery,
): Page<Row> {
  const wanted = q?.trim().toLowerCase();
  let candidates: { key: Key; item: Item }[] = [];
  let [total, ahead] = [0, 0];
  let ceiling: Key | undefined;
  const trim = (): void => {
    candidates = candidates.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, limit);
    ceiling = candidates.at(-1)?.key;
  };
  for (const item of items) {
    if (wanted && !wordsOf(item).some((word) => word?.toLowerCase().includes(wanted))) continue;
    total++;
    const key = keyOf(item);
    // Compared with a number, the text counts as the number that it spells.
    if (after !== undefined && key <= (after as Key)) continue;
    ahead++;
    if (ceiling !== undefined && key > ceiling) continue;
    if (candidates.push({ key, item }) > 4 * limit) trim();
  }
  trim();
  return { items: candidates.map(({ item }) => rowOf(item)), total, next: ahead > limit ? String(ceiling) : undefined };
}

/** Sorts `cell-2` before `cell-10`. */
export function naturalKey(name: string): string {
  return `${name.replace(/\d+/g, (digits) => digits.padStart(8, '0'))} ${name}`;
}
