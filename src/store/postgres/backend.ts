import {
  type Backend,
  type Edit,
  type Entry,
  type Page,
  PAGE_ROWS,
  type Place,
  type Shelf,
  type Swap,
} from '../backend.js';
import { byteaArray, columnsOf, FROM_COLUMNS, idOf, lastOfEach, OR_REPLACE } from './columns.js';
import { INCARNATION, PostgresElection } from './election.js';
import { Primary } from './primary.js';
import { IN_USE, migrate } from './schema.js';
import { Lane, type Session } from './session.js';

const STATEMENT_LIMIT_MS = 20_000;
const LEASE_LIMIT_MS = 3000;
const IF_LEADING = 'EXISTS (SELECT FROM fence)';

type Found = Omit<Entry, 'key'> & { key: Buffer };
const entryOf = ({ kind, key, value }: Found): Entry => ({ kind, key: key.toString(), value });

async function openSession(primary: Primary, limitMs: number, settings: string): Promise<Session> {
  const session = await primary.connect(limitMs);
  try {
    const text = `SELECT pg_try_advisory_lock_shared(${IN_USE}) AS admitted`;
    const [answer] = await session.query<{ admitted: boolean }>({ text });
    if (!answer?.admitted) throw new Error('a backup is being restored into it');
    if (settings) await session.query({ text: settings });
    return session;
  } catch (error) {
    session.end();
    throw error;
  }
}

export class PostgresBackend implements Backend {
  readonly sharing: PostgresElection;
  readonly #reads: Lane;
  readonly #writes: Lane;
  readonly #lease: Lane;

  private constructor(private readonly primary: Primary) {
    const lane = (limitMs: number, settings: string): Lane =>
      new Lane(() => openSession(primary, limitMs, settings), limitMs);
    this.#reads = lane(STATEMENT_LIMIT_MS, '');
    this.#writes = lane(STATEMENT_LIMIT_MS, 'SET plan_cache_mode = force_generic_plan');
    this.#lease = lane(LEASE_LIMIT_MS, `SET lock_timeout = '500ms'`);
    // The server may have stopped serving because its connections hang, or lead to a server that is no longer the primary.
    this.sharing = new PostgresElection(this.#lease, () => {
      this.#writes.reset();
      this.#reads.reset();
    });
  }

  static async open(url: string): Promise<PostgresBackend> {
    const primary = new Primary(url);
    const session = await openSession(primary, STATEMENT_LIMIT_MS, '');
    await migrate(session).finally(() => session.end());
    return new PostgresBackend(primary);
  }

  async get(shelf: Shelf, place: Place): Promise<Buffer | undefined> {
    const text = `SELECT value FROM skep_${shelf} WHERE id = $1`;
    return (await this.#reads.query<Found>({ text, values: [idOf(place)] }))[0]?.value;
  }

  async all(shelf: Shelf): Promise<Entry[]> {
    // It is part of each look at the lease, and must fail as quickly.
    return (await this.#lease.query<Found>({ text: `SELECT kind, key, value FROM skep_${shelf}` })).map(entryOf);
  }

  async kinds(shelf: Shelf): Promise<string[]> {
    const found = await this.#reads.query<Found>({ text: `SELECT DISTINCT kind FROM skep_${shelf}` });
    return found.map(({ kind }) => kind);
  }

  async *snapshot(shelves: readonly Shelf[]): AsyncGenerator<Page> {
    const begin = `SET idle_in_transaction_session_timeout = '2min'; SET enable_seqscan = on;
      BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`;
    const session = await openSession(this.primary, STATEMENT_LIMIT_MS, begin);
    try {
      for (const shelf of shelves) {
        await session.query({
          text: `DECLARE ${shelf} NO SCROLL CURSOR FOR SELECT kind, key, value FROM skep_${shelf}`,
        });
        const fetch = { text: `FETCH ${PAGE_ROWS[shelf]} FROM ${shelf}` };
        for (let found; (found = await session.query<Found>(fetch)).length > 0;) {
          yield { shelf, entries: found.map(entryOf) };
        }
      }
    } finally {
      session.end();
    }
  }

  async add(shelf: Shelf, entry: Entry): Promise<void> {
    const text = `INSERT INTO skep_${shelf} ${FROM_COLUMNS} ON CONFLICT DO NOTHING`;
    await this.#writes.query({ text, values: columnsOf([entry]) });
  }

  write(shelf: Shelf, edits: readonly Edit[]): Promise<void> {
    const last = lastOfEach(edits);
    const kept = last.filter((edit): edit is Entry => edit.value !== undefined);
    const removed = last.filter(({ value }) => value === undefined);
    return this.#fenced(
      `write ${shelf}`,
      `put AS (INSERT INTO skep_${shelf} ${FROM_COLUMNS} WHERE ${IF_LEADING} ${OR_REPLACE}),
       removed AS (DELETE FROM skep_${shelf} WHERE id = ANY ($5::bytea[]) AND ${IF_LEADING})`,
      [...columnsOf(kept), byteaArray(removed.map(idOf))],
    );
  }

  swap(shelf: Shelf, swaps: readonly Swap[]): Promise<void> {
    return this.#fenced(
      `swap ${shelf}`,
      `swapped AS (UPDATE skep_${shelf} AS stored SET value = swap.value
         FROM unnest($1::bytea[], $2::bytea[], $3::bytea[]) AS swap (id, expected, value)
         WHERE stored.id = swap.id AND stored.value = swap.expected AND ${IF_LEADING})`,
      [swaps.map(idOf), swaps.map(({ expected }) => expected), swaps.map(({ value }) => value)].map(byteaArray),
    );
  }

  removeKind(shelf: Shelf, kind: string): Promise<void> {
    const work = `removed AS (DELETE FROM skep_${shelf} WHERE kind = $1 AND ${IF_LEADING})`;
    return this.#fenced(`remove ${shelf}`, work, [kind]);
  }

  close(): Promise<void> {
    for (const lane of [this.#reads, this.#writes, this.#lease]) lane.close();
    return Promise.resolve();
  }

  /** Locks the epoch, checks it and writes, in one statement. A new leader waits for that lock before it loads. */
  async #fenced(name: string, work: string, values: unknown[]): Promise<void> {
    const isOwn = `epoch = $${values.length + 1} AND ${INCARNATION} = $${values.length + 2}`;
    const text = `WITH fence AS (SELECT FROM skep_fence WHERE ${isOwn} FOR SHARE), ${work} SELECT FROM fence`;
    const { epoch, incarnation } = this.sharing.taken;
    const passed = await this.#writes.query({ name, text, values: [...values, epoch, incarnation] });
    if (passed.length === 0)
      throw new Error('this server is not the leader, or PostgreSQL has restarted or failed over');
  }
}
