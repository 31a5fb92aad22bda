// A table that is published for logical replication takes updates only if it has a primary key.
import { afterAll, expect, test } from 'vitest';
import { loadDump, unpacked } from '../releases/support/fixtures.js';
import { outputOf } from '../releases/support/releases.js';
import { startServer } from '../releases/support/members.js';
import { query, sharedPostgres } from '../support/postgres.js';

const postgres = sharedPostgres(afterAll);
const WITHOUT_KEY = `SELECT tablename FROM pg_tables WHERE tablename LIKE 'skep%'
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = tablename::regclass AND indisprimary)`;

test.for(['a new database', 'one of version 1'])(
  'a server leads %s that publishes all tables',
  async (kind, context) => {
    const url = await (await postgres(context)).database();
    const box = unpacked('5446f6a');
    if (kind === 'one of version 1') loadDump('5446f6a', url);
    await query(url, 'CREATE PUBLICATION everything FOR ALL TABLES');
    await startServer(box, '--database', url, '--encryption-key-file', 'server/encryption.key');
    await outputOf(box, ['domain', 'set', 'written']);
    expect(await outputOf(box, ['domain', 'list'])).toContain('written');
    expect(await query(url, WITHOUT_KEY)).toEqual([]);
  },
);
