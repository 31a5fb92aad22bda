import { createHmac } from 'node:crypto';
import { createServer } from 'node:http';
import { database } from './database.js';
import { enqueue } from './queue.js';

const GREETING = 'Welcome to the shop';

async function placeOrder(item) {
  if (!item) return [400, { error: 'name an item, as in POST /orders?item=tea' }];
  const { rows } = await database.query('INSERT INTO orders (item) VALUES ($1) RETURNING id', [item]);
  const [{ id }] = rows;
  // The order is safe by now. While Redis is away, the worker finds it in the database later.
  enqueue(id).catch((error) => console.error(`order ${id} is not queued: ${error.message}`));
  return [201, { id, receipt: createHmac('sha256', process.env.RECEIPT_KEY).update(id).digest('hex') }];
}

async function listOrders() {
  const { rows } = await database.query('SELECT id, item, confirmed_at FROM orders ORDER BY id DESC LIMIT 100000');
  return [200, rows];
}

async function answer({ method, url }) {
  const { pathname, searchParams } = new URL(url, 'http://shop');
  if (pathname === '/') return [200, { greeting: GREETING }];
  if (pathname !== '/orders') return [404, { error: 'not found' }];
  return method === 'POST' ? placeOrder(searchParams.get('item')) : listOrders();
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => {
    console.error(`${request.method} ${request.url}: ${error.message}`);
    return [503, { error: 'try again later' }];
  });
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`);
}).listen(3000);

process.on('SIGTERM', () => server.close(() => process.exit()));
