import { Redis } from 'ioredis';

const KEY = 'orders';

// A connection that stays silent, as to a machine that has died, is closed and opened again.
const redis = new Redis(process.env.REDIS_URL, { commandTimeout: 5000, socketTimeout: 5000 });
redis.on('error', (error) => console.error(`redis: ${error.message}`));

export const enqueue = (id) => redis.lpush(KEY, id);

/** The next order's id, or `undefined` after a second without one. */
export const dequeue = async () => (await redis.brpop(KEY, 1))?.[1];
