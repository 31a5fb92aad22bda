// It runs in each deploy while the old version still serves, so each statement only adds, and may be repeated.
import { database } from './database.js';

await database.query(`
  CREATE TABLE IF NOT EXISTS orders (
    id bigserial PRIMARY KEY,
    item text NOT NULL,
    placed_at timestamptz NOT NULL DEFAULT now(),
    confirmed_at timestamptz
  );
  CREATE INDEX IF NOT EXISTS unconfirmed_orders ON orders (placed_at) WHERE confirmed_at IS NULL;
`);
console.log('The schema is up to date');
await database.end();
