import { type Entry, PAGE_ROWS, type Shelf } from '../backend.js';
import type { Session } from './session.js';

/** Begins a transaction that sees one moment. A reader that stalls does not keep old rows alive for long. */
export const BEGIN_SNAPSHOT = `SET idle_in_transaction_session_timeout = '2min';
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`;

export type Found = Omit<Entry, 'key'> & { key: Buffer };
export const entryOf = ({ kind, key, value }: Found): Entry => ({ kind, key: key.toString(), value });

/** The whole shelf. The session must be in a transaction. */
export async function* pagesOf(session: Session, shelf: Shelf): AsyncGenerator<Entry[]> {
  await session.query({
    text: `SET LOCAL enable_seqscan = on; DECLARE ${shelf} NO SCROLL CURSOR FOR SELECT kind, key, value FROM skep_${shelf}`,
  });
  const fetch = { text: `FETCH ${PAGE_ROWS[shelf]} FROM ${shelf}` };
  for (let found; (found = await session.query<Found>(fetch)).length > 0;) yield found.map(entryOf);
}
