import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { getSession } from '../../api/overview.js';
import { signInLink } from '../../api/sign-in.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { type Address, formatAddress, isLoopbackHost, listenOn } from '../../platform/addresses.js';
import { stopRequested } from '../daemons/lifecycle.js';
import { note, print } from '../output/style.js';
import { UsageError } from '../usage-error.js';
import { proxyTo } from './proxy.js';

const USUAL: Address = { host: '127.0.0.1', port: 8890 };

export async function runUi(target: Target, chosen: Address | undefined): Promise<void> {
  if (chosen && !isLoopbackHost(chosen.host))
    throw new UsageError(`skep ui speaks plain HTTP, so it listens on loopback only, not on ${chosen.host}`);
  const client = new ApiClient(target);
  const { name, role } = await client.call(getSession, {});
  const stopping = stopRequested();
  const token = randomBytes(24).toString('base64url');
  const server = createServer(proxyTo(client, token));
  const listen = (address: Address): Promise<Address> => listenOn(server, address, '--listen');
  const address = await (chosen ? listen(chosen) : listen(USUAL).catch(() => listen({ ...USUAL, port: 0 })));
  print(`ready ${signInLink(`http://${formatAddress(address)}`, token)}`);
  note(`open this link to see ${target.urls[0]} as ${name} (${role}); it works until you press Ctrl-C`);
  await stopping;
  server.close().closeAllConnections();
}
