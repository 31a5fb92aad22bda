// The address at which the other machines of a cluster can reach this one.
import { once } from 'node:events';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { describeCaller } from '../../api/identity.js';
import { isLoopbackHost, withoutBrackets } from '../../platform/addresses.js';
import { ApiClient, ApiError, UnreachableError } from '../api-client.js';
import type { Target } from '../target.js';

const CONNECT_LIMIT_MS = 3000;

async function sourceOfConnectionTo(url: string, family: 4 | 6, signal: AbortSignal): Promise<string | undefined> {
  const { hostname, port } = new URL(url);
  const socket = connect({ host: withoutBrackets(hostname), port: Number(port || 443), family });
  socket.setTimeout(CONNECT_LIMIT_MS, () => socket.destroy(new Error('no answer')));
  try {
    await once(socket, 'connect', { signal });
    return socket.localAddress;
  } catch {
    signal.throwIfAborted();
    return undefined;
  } finally {
    socket.on('error', () => {}).destroy();
  }
}

/**
 * The source addresses of real connections, since the routing table of a machine that is still starting may name an
 * interface that leads nowhere. IPv4 comes first, because containers' ports are mapped only there.
 */
async function sourcesTowards(urls: readonly string[], signal: AbortSignal): Promise<string[]> {
  const attempts = ([4, 6] as const).flatMap((family) => urls.map((url) => sourceOfConnectionTo(url, family, signal)));
  return (await Promise.all(attempts)).filter((address) => address !== undefined);
}

async function advertisedBy(target: Target, signal: AbortSignal): Promise<string[]> {
  try {
    return (await new ApiClient(target).call(describeCaller, {}, { signal })).servers;
  } catch (error) {
    // An older server has no such route.
    if (error instanceof ApiError && error.status === 404) return [];
    throw error;
  }
}

const isOutward = (host: string): boolean => !isLoopbackHost(host);

/** The address by which this machine reaches the server. It is on loopback only if the server is there alone. */
export async function findOwnAddress(target: Target, signal: AbortSignal): Promise<string> {
  const sources = await sourcesTowards(target.urls, signal);
  if (sources.length === 0) throw new UnreachableError(`cannot reach ${target.urls.join(' or ')}`);
  const direct = sources.find(isOutward);
  if (direct) return direct;

  // The server is on this machine, and knows where the others reach it.
  const advertised = (await advertisedBy(target, signal)).filter((url) => isOutward(new URL(url).hostname));
  if (advertised.length === 0) return '127.0.0.1';
  // Its name may lead to loopback here, as Debian's /etc/hosts has it, or to a translated address.
  const first = Object.values(networkInterfaces())
    .flat()
    .find((own) => own?.family === 'IPv4' && !own.internal);
  return (await sourcesTowards(advertised, signal)).find(isOutward) ?? first?.address ?? '127.0.0.1';
}
