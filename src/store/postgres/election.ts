import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { codeOf } from '../../platform/errors.js';
import { refuseNewerSchema, type Sharing, type Standby } from '../backend.js';
import type { LeaseView } from '../store.js';
import { CONNECTED, SCHEMA_VERSION } from './schema.js';
import type { Lane } from './session.js';

const LOCK_NOT_AVAILABLE = '55P03';

/**
 * Differs after a restart or a failover of PostgreSQL. A replica that was behind may have the leader's epoch without its
 * last commits, and the leader must not write on from a state that the database lacks.
 */
export const INCARNATION = 'extract(epoch FROM pg_postmaster_start_time())::text';

interface Taken {
  readonly epoch: string;
  readonly incarnation: string;
  /** Marks its entries in the log of changes. */
  readonly term: string;
}

// The epoch that commits lock is in a row of its own, so that a long commit never holds up a renewal.
// A leader leaves the standbys, or one that died at once would still be listed there, as if it had come back.
const TAKE = `
  WITH taken AS (
    UPDATE skep_lease SET epoch = epoch + 1, beat = beat + 1, holder = $1, duration_ms = $2 WHERE beat = $3
    RETURNING epoch, beat),
  logged AS (INSERT INTO skep_changes SELECT epoch, 0, $4, '[]' FROM taken),
  promoted AS (DELETE FROM skep_standbys USING taken WHERE id = $1)
  UPDATE skep_fence SET epoch = taken.epoch FROM taken
  RETURNING taken.epoch, taken.beat, ${INCARNATION} AS incarnation, $4::uuid AS term`;

const HOLDER_SESSIONS = `
  SELECT FROM pg_locks, skep_lease
  WHERE locktype = 'advisory' AND classid = ${CONNECTED} AND objid = hashtext(holder::text)::oid`;

const END_LOCK_HOLDERS = `
  SELECT pg_terminate_backend(pid) FROM pg_locks
  WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND relation IN ('skep_fence'::regclass, 'skep_lease'::regclass)
    AND mode IN ('RowShareLock', 'RowExclusiveLock') AND granted AND pid <> pg_backend_pid()`;

export class PostgresElection implements Sharing {
  /** When this server last took the lease. Each of its writes carries it. */
  taken: Taken = { epoch: '-1', incarnation: '', term: randomUUID() };
  /** That of the last renewal that was sent. */
  #beat = 0n;

  constructor(
    /** This server's, for as long as it runs. */
    private readonly id: string,
    /** Its sessions give up on a lock after a short while. */
    private readonly lane: Lane,
    private readonly beforeTaking: () => void,
  ) {}

  async look(): Promise<LeaseView> {
    const [found] = await this.lane.query<LeaseView & { version: number }>({
      text: `SELECT beat, coalesce(holder = $1, true) AS "isFree", duration_ms AS "durationMs", version
        FROM skep_lease, skep_schema`,
      values: [this.id],
    });
    const { version, ...view } = found!;
    refuseNewerSchema(version, SCHEMA_VERSION);
    return view;
  }

  async take(beat: string, durationMs: number): Promise<boolean> {
    this.beforeTaking();
    try {
      const [taken] = await this.lane.query<Taken & { beat: string }>({
        text: TAKE,
        values: [this.id, durationMs, beat, randomUUID()],
      });
      if (taken) [this.taken, this.#beat] = [taken, BigInt(taken.beat)];
      return taken !== undefined;
    } catch (error) {
      if (codeOf((error as Error).cause) !== LOCK_NOT_AVAILABLE) throw error;
      // A write is one statement, but its transaction ends with a further message, which a frozen leader may still owe.
      await this.lane.query({ text: END_LOCK_HOLDERS });
      return false;
    }
  }

  async renew(durationMs: number): Promise<boolean> {
    const { epoch, incarnation } = this.taken;
    // One that was given up on may still arrive, and must not cut short the lease of a later one.
    const text = `UPDATE skep_lease SET beat = $4, duration_ms = $3 WHERE epoch = $1 AND holder = $2 AND beat < $4
      RETURNING ${INCARNATION} AS incarnation`;
    const [renewed] = await this.lane.query<Taken>({
      name: 'renew',
      text,
      values: [epoch, this.id, durationMs, ++this.#beat],
    });
    if (renewed && renewed.incarnation !== incarnation) throw new Error('PostgreSQL has restarted or failed over');
    return renewed !== undefined;
  }

  async isHolderConnected(): Promise<boolean> {
    return (await this.lane.query({ text: HOLDER_SESSIONS })).length > 0;
  }

  async release(): Promise<void> {
    const text = 'UPDATE skep_lease SET beat = beat + 1, holder = NULL WHERE holder = $1';
    await this.lane.query({ text, values: [this.id] });
  }

  async standBy(fingerprints: readonly string[], name = `${hostname()} (pid ${process.pid})`): Promise<void> {
    await this.lane.query({
      text: `WITH gone AS (DELETE FROM skep_standbys WHERE id IN (
          SELECT id FROM skep_standbys WHERE seen_at < now() - interval '1 hour' AND id <> $1 FOR UPDATE SKIP LOCKED))
        INSERT INTO skep_standbys VALUES ($1, $2, $3, now())
        ON CONFLICT (id) DO UPDATE SET fingerprints = excluded.fingerprints, seen_at = now()`,
      values: [this.id, name, fingerprints],
    });
  }

  standbys(): Promise<Standby[]> {
    const text = `SELECT name, fingerprints FROM skep_standbys WHERE id <> $1 AND seen_at > now() - interval '5 s'`;
    return this.lane.query({ text, values: [this.id] });
  }
}
