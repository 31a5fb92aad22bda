import { createServer } from 'node:http';
import { type Address, formatAddress, isLoopbackHost, listenOn } from '../addresses.js';
import type { Logger } from '../logger.js';
import { METRICS_CONTENT_TYPE } from './exposition.js';
import { processMetrics } from './process.js';

const MAX_CONNECTIONS = 64;

/** Serves `--metrics-listen`, and resolves to the way to stop. The port needs no identity, so it shows only numbers. */
export async function serveMetrics(address: Address, collect: () => string[], logger: Logger): Promise<() => void> {
  const server = createServer(({ method, url = '', headers: { host = '' } }, response) => {
    const refuse = (status: number, why: string): void => void response.writeHead(status).end(`${why}\n`);
    // A web page can reach loopback under a name of its own.
    if (isLoopbackHost(address.host) && !isLoopbackHost(host.replace(/:\d+$/, '')))
      return refuse(403, 'the Host header must name a loopback address');
    if (method !== 'GET' || url.split('?')[0] !== '/metrics') return refuse(404, 'only GET /metrics is served here');
    response.writeHead(200, { 'Content-Type': METRICS_CONTENT_TYPE }).end([...collect(), ...processMetrics()].join(''));
  });
  server.maxConnections = MAX_CONNECTIONS;
  const bound = await listenOn(server, address, '--metrics-listen');
  logger.info({ url: `http://${formatAddress(bound)}/metrics` }, 'serving metrics');
  return () => server.close().closeAllConnections();
}
