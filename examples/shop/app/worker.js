// Confirms each order in the queue. A real shop would send an e-mail here.
import { setTimeout as sleep } from 'node:timers/promises';
import { database } from './database.js';
import { dequeue, enqueue } from './queue.js';

const REFILL_MS = 10_000;

/** Redis keeps nothing on disk, so an order can fall out of the queue when Redis is replaced. */
async function refill() {
  const { rows } = await database.query(
    "SELECT id FROM orders WHERE confirmed_at IS NULL AND placed_at < now() - interval '5 seconds' LIMIT 1000",
  );
  for (const { id } of rows) await enqueue(id);
}

let isStopping = false;
process.on('SIGTERM', () => (isStopping = true));

for (let refilledAt = 0; !isStopping;) {
  try {
    const id = await dequeue();
    if (id) await database.query('UPDATE orders SET confirmed_at = now() WHERE id = $1 AND confirmed_at IS NULL', [id]);
    if (Date.now() - refilledAt > REFILL_MS) await refill().then(() => (refilledAt = Date.now()));
  } catch (error) {
    console.error(error.message);
    await sleep(1000);
  }
}
process.exit();
