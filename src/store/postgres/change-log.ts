// What lets a standby keep its state warm. Each commit adds an entry that names the records it touched, in the statement
// that writes them. Entries count from 0 in each epoch, and taking the lease writes entry 0. So a reader can tell when
// it has missed something: a restore, a leader of a release that keeps no log, or entries that have been removed.
import { type Difference, type Edit, PAGE_ROWS, type Place } from '../backend.js';
import { byteaArray, idOf, lastOfEach } from './columns.js';
import { pagesOf } from './pages.js';
import type { Lane, Session } from './session.js';

/** An entry stays at least this long, which is how far a standby may fall behind without having to load everything. */
const KEPT_MS = 60_000;

interface Position {
  readonly epoch: string;
  readonly number: string;
  /** A random id of one server's time as the leader. A database that went back in time uses its epochs again. */
  readonly term: string;
}

type Entry = Position & { readonly places: Buffer };

const nameOf = ({ epoch, number, term }: Position): string => `${epoch}/${number}/${term}`;

export const packPlaces = (places: readonly Place[]): Buffer =>
  Buffer.from(JSON.stringify(places.map(({ kind, key }) => [kind, key])));

/** Keys come back as they are stored, in UTF-8. */
function placesIn({ places }: Entry): Place[] {
  const pairs = JSON.parse(places.toString()) as [string, string][];
  return pairs.map(([kind, key]) => ({ kind, key: Buffer.from(key).toString() }));
}

function follows(earlier: Position, later: Position): boolean {
  if (later.term === earlier.term) return Number(later.number) === Number(earlier.number) + 1;
  return Number(later.epoch) === Number(earlier.epoch) + 1 && later.number === '0';
}

/** Nothing if the log cannot prove that it has every change since that position. */
async function placesChanged(session: Session, since: string): Promise<Place[] | undefined> {
  const text = 'SELECT * FROM skep_changes WHERE (epoch, number) >= ($1, $2) ORDER BY epoch, number';
  const entries = await session.query<Entry>({ name: 'changes', text, values: since.split('/').slice(0, 2) });
  const [first, ...later] = entries;
  const isUnbroken = first && nameOf(first) === since && later.every((entry, at) => follows(entries[at]!, entry));
  return isUnbroken ? lastOfEach(later.flatMap(placesIn)) : undefined;
}

async function valuesAt(session: Session, places: readonly Place[]): Promise<Edit[]> {
  const text = `SELECT (SELECT value FROM skep_records WHERE id = wanted.id)
    FROM unnest($1::bytea[]) WITH ORDINALITY AS wanted (id, rank) ORDER BY rank`;
  const values = [byteaArray(places.map(idOf))];
  const found = await session.query<{ value: Buffer | null }>({ name: 'values', text, values });
  return places.map(({ kind, key }, at) => ({ kind, key, value: found[at]!.value ?? undefined }));
}

/** The session must be in a transaction that sees one moment. */
export async function* differencesSince(session: Session, since: string | undefined): AsyncGenerator<Difference> {
  const text = `SELECT epoch, number, term FROM skep_changes WHERE epoch = (SELECT epoch FROM skep_fence)
    ORDER BY number DESC LIMIT 1`;
  const [last] = await session.query<Position>({ name: 'last change', text });
  if (!last) return;
  const position = nameOf(last);
  const places = since === position ? [] : since && (await placesChanged(session, since));
  if (!places) {
    yield { position, startsOver: true, edits: [] };
    for await (const edits of pagesOf(session, 'records')) yield { position, startsOver: false, edits };
    return;
  }
  if (places.length === 0) yield { position, startsOver: false, edits: [] };
  for (let from = 0; from < places.length; from += PAGE_ROWS.records) {
    yield { position, startsOver: false, edits: await valuesAt(session, places.slice(from, from + PAGE_ROWS.records)) };
  }
}

/** Removes the oldest entries. It only ever takes from the start, so the entries after one that is left are all there. */
export class LogTrimmer {
  #noted: { readonly epoch: string; readonly number: number; readonly atMs: number } | undefined;

  constructor(private readonly lane: Lane) {}

  /** Cheap to call after each entry. */
  wrote(epoch: string, number: number): void {
    const [noted, atMs] = [this.#noted, performance.now()];
    if (noted && atMs - noted.atMs < KEPT_MS) return;
    this.#noted = { epoch, number, atMs };
    if (!noted) return;
    const text = 'DELETE FROM skep_changes WHERE (epoch, number) < ($1, $2)';
    // If it fails, the next one takes these entries too.
    this.lane.query({ text, values: [noted.epoch, noted.number] }).catch(() => {});
  }
}
