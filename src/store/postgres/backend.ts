import { randomUUID } from 'node:crypto';
import {
  type Backend,
  type Difference,
  type Edit,
  type Entry,
  type Page,
  type Place,
  type Shelf,
  type Swap,
} from '../backend.js';
import type { Role } from '../store.js';
import { differencesSince, LogTrimmer, packPlaces } from './change-log.js';
import { byteaArray, columnsOf, FROM_COLUMNS, idOf, lastOfEach, OR_REPLACE } from './columns.js';
import { INCARNATION, PostgresElection } from './election.js';
import { BEGIN_SNAPSHOT, entryOf, type Found, pagesOf } from './pages.js';
import { Primary } from './primary.js';
import { CONNECTED, IN_USE, migrate } from './schema.js';
import { Lane, type Session } from './session.js';

const STATEMENT_LIMIT_MS = 20_000;
const LEASE_LIMIT_MS = 3000;
const IF_LEADING = 'EXISTS (SELECT FROM fence)';

async function openSession(primary: Primary, limitMs: number, ...settings: string[]): Promise<Session> {
  const session = await primary.connect(limitMs);
  try {
    const text = `SELECT pg_try_advisory_lock_shared(${IN_USE}) AS admitted`;
    const [answer] = await session.query<{ admitted: boolean }>({ text });
    if (!answer?.admitted) throw new Error('a backup is being restored into it');
    for (const setting of settings) if (setting) await session.query({ text: setting });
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
  readonly #trimmer: LogTrimmer;
  readonly #id = randomUUID();
  /** The last entry that this server sent to the log of changes. */
  #logged = { term: '', number: 0 };
  /** Kept between a standby's reads of the log. */
  #following: Session | undefined;

  private constructor(private readonly primary: Primary) {
    const lane = (limitMs: number, settings: string): Lane => new Lane(() => this.#open(limitMs, settings), limitMs);
    this.#reads = lane(STATEMENT_LIMIT_MS, '');
    this.#writes = lane(STATEMENT_LIMIT_MS, 'SET plan_cache_mode = force_generic_plan');
    this.#lease = lane(LEASE_LIMIT_MS, `SET lock_timeout = '500ms'`);
    this.#trimmer = new LogTrimmer(this.#reads);
    // The server may have stopped serving because its connections hang, or lead to a server that is no longer the primary.
    this.sharing = new PostgresElection(this.#id, this.#lease, () => {
      this.#writes.reset();
      this.#reads.reset();
      this.#following?.end();
    });
  }

  static async open(url: string): Promise<PostgresBackend> {
    const primary = new Primary(url);
    const session = await openSession(primary, STATEMENT_LIMIT_MS);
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
    const session = await this.#open(STATEMENT_LIMIT_MS, BEGIN_SNAPSHOT);
    try {
      for (const shelf of shelves) for await (const entries of pagesOf(session, shelf)) yield { shelf, entries };
    } finally {
      session.end();
    }
  }

  async *differencesSince(position: string | undefined, role: Role): AsyncGenerator<Difference> {
    const kept = this.#following;
    this.#following = undefined;
    const session = kept?.isOpen ? kept : await this.#open(STATEMENT_LIMIT_MS, '');
    try {
      await session.query({ text: BEGIN_SNAPSHOT });
      yield* differencesSince(session, position);
      await session.query({ text: 'COMMIT' });
      if (role === 'standby') this.#following ??= session;
    } finally {
      if (this.#following !== session) session.end();
    }
  }

  async add(shelf: Shelf, entry: Entry): Promise<void> {
    const text = `INSERT INTO skep_${shelf} ${FROM_COLUMNS} ON CONFLICT DO NOTHING`;
    await this.#writes.query({ text, values: columnsOf([entry]) });
  }

  async write(shelf: Shelf, edits: readonly Edit[]): Promise<void> {
    const last = lastOfEach(edits);
    const kept = last.filter((edit): edit is Entry => edit.value !== undefined);
    const removed = last.filter(({ value }) => value === undefined);
    const work = `put AS (INSERT INTO skep_${shelf} ${FROM_COLUMNS} WHERE ${IF_LEADING} ${OR_REPLACE}),
      removed AS (DELETE FROM skep_${shelf} WHERE id = ANY ($5::bytea[]) AND ${IF_LEADING})`;
    const values = [...columnsOf(kept), byteaArray(removed.map(idOf))];
    if (shelf !== 'records') return this.#fenced(`write ${shelf}`, work, values);

    const { epoch, term } = this.sharing.taken;
    const number = this.#logged.term === term ? this.#logged.number + 1 : 1;
    this.#logged = { term, number };
    const logged = `logged AS (INSERT INTO skep_changes SELECT $6, $7, $8, $9 WHERE ${IF_LEADING})`;
    await this.#fenced('write records', `${work}, ${logged}`, [...values, epoch, number, term, packPlaces(last)]);
    this.#trimmer.wrote(epoch, number);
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
    this.#following?.end();
    return Promise.resolve();
  }

  #open(limitMs: number, settings: string): Promise<Session> {
    const showConnected = `SELECT pg_try_advisory_lock_shared(${CONNECTED}, hashtext('${this.#id}'))`;
    return openSession(this.primary, limitMs, showConnected, settings);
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
