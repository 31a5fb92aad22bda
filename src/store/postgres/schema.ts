import { refuseNewerSchema } from '../backend.js';
import type { Session } from './session.js';

/** The statements that lead from each schema version to the next. A released entry never changes. */
const MIGRATIONS = [
  `CREATE TABLE skep_schema (version integer NOT NULL);
   INSERT INTO skep_schema VALUES (0);
   CREATE TABLE skep_fence (epoch bigint NOT NULL);
   INSERT INTO skep_fence VALUES (0);
   CREATE TABLE skep_lease (epoch bigint NOT NULL, beat bigint NOT NULL, holder uuid, duration_ms integer NOT NULL);
   INSERT INTO skep_lease VALUES (0, 0, NULL, 0);
   CREATE UNLOGGED TABLE skep_standbys (
     id uuid PRIMARY KEY, name text NOT NULL, fingerprints text[] NOT NULL, seen_at timestamptz NOT NULL);
   CREATE TABLE skep_keys (id bytea PRIMARY KEY, kind text NOT NULL, key bytea NOT NULL, value bytea NOT NULL);
   ALTER TABLE skep_keys ALTER value SET STORAGE EXTERNAL;
   CREATE TABLE skep_settled (LIKE skep_keys INCLUDING ALL);
   CREATE TABLE skep_records (LIKE skep_keys INCLUDING ALL) WITH (fillfactor = 80);
   CREATE TABLE skep_chunks (LIKE skep_keys INCLUDING ALL);
   CREATE INDEX ON skep_chunks (kind);`,
  // A table that is published for logical replication cannot be updated without a primary key. An older leader may be
  // at work, so the tables are locked in the order in which it locks them.
  `ALTER TABLE skep_lease ADD PRIMARY KEY (epoch);
   ALTER TABLE skep_fence ADD PRIMARY KEY (epoch);
   ALTER TABLE skep_schema ADD PRIMARY KEY (version);`,
  `CREATE TABLE skep_changes (
     epoch bigint, number bigint, term uuid NOT NULL, places bytea NOT NULL, PRIMARY KEY (epoch, number));
   ALTER TABLE skep_changes ALTER places SET STORAGE EXTERNAL;`,
];

export const SCHEMA_VERSION = MIGRATIONS.length;

// Advisory locks. They span a database, in which each schema may hold a cluster.
const lock = (number: number): string => `${number}, hashtext(coalesce(current_schema(), ''))`;
const MIGRATING = lock(0x736b6571);
/** Shared by every session of every server, and held alone by a restore. */
export const IN_USE = lock(0x736b6570);

/** Shared by every session of one server. Its second key is a hash of that server's id. */
export const CONNECTED = 0x736b6572;

export async function migrate(session: Session): Promise<void> {
  const ask = async <Value>(text: string): Promise<Value> =>
    (await session.query<{ value: Value }>({ text }))[0]!.value;
  await session.query({
    text: `SET idle_in_transaction_session_timeout = '15s'; BEGIN; SELECT pg_advisory_xact_lock(${MIGRATING})`,
  });
  const exists = await ask(`SELECT EXISTS (
    SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'skep_schema') AS value`);
  const version = exists ? await ask<number>('SELECT version AS value FROM skep_schema') : 0;
  refuseNewerSchema(version, SCHEMA_VERSION);
  if (version < SCHEMA_VERSION) {
    const text = `${MIGRATIONS.slice(version).join('\n')} UPDATE skep_schema SET version = ${SCHEMA_VERSION}`;
    await session.query({ text });
  }
  await session.query({ text: 'COMMIT' });
}
