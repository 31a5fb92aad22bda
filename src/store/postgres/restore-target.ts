import { type RestoreTarget, SHELVES } from '../backend.js';
import { columnsOf, FROM_COLUMNS, OR_REPLACE } from './columns.js';
import { Primary } from './primary.js';
import { IN_USE, migrate } from './schema.js';

const STATEMENT_LIMIT_MS = 120_000;
const TABLES = SHELVES.map((shelf) => `skep_${shelf}`);

export async function openPostgresTarget(url: string): Promise<RestoreTarget> {
  const session = await new Primary(url).connect(STATEMENT_LIMIT_MS);
  const holds = async (condition: string): Promise<boolean> =>
    (await session.query({ text: `SELECT WHERE ${condition}` })).length > 0;
  try {
    if (!(await holds(`pg_try_advisory_lock(${IN_USE})`))) {
      throw new Error('another skep is using it. Stop every server first, standbys too.');
    }
    await migrate(session);
  } catch (error) {
    session.end();
    throw error;
  }
  return {
    isEmpty: () => holds(TABLES.map((table) => `NOT EXISTS (SELECT FROM ${table})`).join(' AND ')),
    async replaceAll(pages) {
      // The new epoch stops a leader that was only cut off from writing on with the state that it has in memory.
      await session.query({
        text: `SET idle_in_transaction_session_timeout = '2min'; BEGIN;
          UPDATE skep_lease SET epoch = epoch + 1, beat = beat + 1;
          UPDATE skep_fence SET epoch = (SELECT epoch FROM skep_lease);
          TRUNCATE skep_changes, ${TABLES.join(', ')}`,
      });
      for await (const { shelf, entries } of pages) {
        const text = `INSERT INTO skep_${shelf} ${FROM_COLUMNS} ${OR_REPLACE}`;
        await session.query({ text, values: columnsOf(entries) });
      }
      await session.query({ text: 'COMMIT' });
    },
    async close() {
      // Waited for, so that a server can start the moment that the restore has ended.
      await session.query({ text: 'ROLLBACK; SELECT pg_advisory_unlock_all()' }).catch(() => {});
      session.end();
    },
  };
}
