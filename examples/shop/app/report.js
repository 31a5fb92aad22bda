import { database } from './database.js';

const { rows } = await database.query(
  "SELECT count(*) AS placed, count(confirmed_at) AS confirmed FROM orders WHERE placed_at > now() - interval '1 day'",
);
console.log(`In the last day, ${rows[0].placed} orders were placed and ${rows[0].confirmed} confirmed`);
await database.end();
