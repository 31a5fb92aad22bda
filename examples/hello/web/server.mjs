import { createServer } from 'node:http';
import { page } from './page.mjs';

// The cell says where to listen: on a laptop, that is a free port on loopback.
const host = process.env.CF_INSTANCE_INTERNAL_IP ?? '127.0.0.1';
const port = Number(process.env.PORT ?? 8080);
const greeting = process.env.GREETING ?? 'Hello';
let visits = 0;

const server = createServer((request, response) => {
  if (request.url === '/healthz') return response.end('ok\n');
  if (request.url !== '/') return response.writeHead(404).end('Not found\n');

  const facts = { instance: process.env.INSTANCE_INDEX ?? '0', pid: process.pid, visits: ++visits };
  console.log(`${request.method} / (visit ${visits})`);
  const isBrowser = request.headers.accept?.includes('text/html');
  response.setHeader('content-type', `text/${isBrowser ? 'html' : 'plain'}; charset=utf-8`);
  response.end(isBrowser ? page(greeting, facts) : `${greeting} (instance ${facts.instance}, pid ${facts.pid})\n`);
});

server.listen(port, host, () => console.log(`Listening on http://${host}:${port}`));

process.on('SIGTERM', () => {
  console.log('Stopping');
  server.close();
  // A browser may hold a connection open on which it never asks for anything.
  setTimeout(() => server.closeAllConnections(), 500).unref();
});
