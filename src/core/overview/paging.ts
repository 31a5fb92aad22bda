import type { Page, PageQuery } from '../../api/overview.js';

const DEFAULT_LIMIT = 50;

type Key = string | number;

export interface Listing<Item, Row> {
  readonly items: Iterable<Item>;
  /** Different for each item. It gives the usual order. */
  keyOf(item: Item): Key;
  /** What a search looks into, besides the state. */
  wordsOf(item: Item): readonly (string | undefined)[];
  readonly stateOf?: (item: Item) => string;
  /** What else `sort` may name. */
  readonly orders?: Readonly<Record<string, (item: Item) => string | number | bigint>>;
  rowOf(item: Item): Row;
}

function sortKeyOf<Item>({ keyOf, stateOf, orders }: Listing<Item, unknown>, sort = ''): (item: Item) => Key {
  const valueOf = new Map(Object.entries({ state: stateOf, ...orders })).get(sort);
  if (!valueOf) return keyOf;
  const text = (value: Key | bigint): string =>
    typeof value === 'string' ? naturalKey(value) : String(value).padStart(20, '0');
  return (item) => {
    const key = keyOf(item);
    return `${text(valueOf(item))}\t${typeof key === 'string' ? key : text(key)}`;
  };
}

function matcher<Item>({ wordsOf, stateOf }: Listing<Item, unknown>, query: PageQuery): (item: Item) => boolean {
  const wanted = query.q?.trim().toLowerCase();
  return (item) =>
    (!query.state || stateOf?.(item) === query.state) &&
    (!wanted || [...wordsOf(item), stateOf?.(item)].some((word) => word?.toLowerCase().includes(wanted)));
}

/** One pass that keeps only a page's worth, since sorting a whole cluster would hold up the server. */
export function pageOf<Item, Row>(listing: Listing<Item, Row>, query: PageQuery): Page<Row> {
  const { after, before, order, limit = DEFAULT_LIMIT } = query;
  const [keyOf, matches] = [sortKeyOf(listing, query.sort), matcher(listing, query)];
  // The page before is the next page of the opposite order.
  const [cursor, isBack] = [after ?? before, after === undefined && before !== undefined];
  // Compared with a number, a cursor's text counts as the number that it spells.
  const precedes = (order === 'descending') === isBack ? (a: Key, b: Key) => a < b : (a: Key, b: Key) => a > b;
  let candidates: { key: Key; item: Item }[] = [];
  let [total, ahead] = [0, 0];
  let ceiling: Key | undefined;
  const trim = (): void => {
    candidates = candidates.sort((a, b) => (precedes(a.key, b.key) ? -1 : 1)).slice(0, limit);
    ceiling = candidates.at(-1)?.key;
  };
  for (const item of listing.items) {
    if (!matches(item)) continue;
    total++;
    const key = keyOf(item);
    if (cursor !== undefined && !precedes(cursor, key)) continue;
    ahead++;
    if (ceiling !== undefined && precedes(ceiling, key)) continue;
    if (candidates.push({ key, item }) > 4 * limit) trim();
  }
  trim();
  if (isBack) candidates.reverse();
  const offset = isBack ? ahead - candidates.length : total - ahead;
  const [first, last] = [candidates[0], candidates.at(-1)];
  return {
    items: candidates.map(({ item }) => listing.rowOf(item)),
    total,
    offset,
    previous: first && offset > 0 ? String(first.key) : undefined,
    next: last && offset + candidates.length < total ? String(last.key) : undefined,
  };
}

/** Sorts `cell-2` before `cell-10`. */
export function naturalKey(name: string): string {
  return `${name.replace(/\d+/g, (digits) => digits.padStart(8, '0'))} ${name}`;
}
