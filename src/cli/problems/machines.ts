// `skep routers` and `skep servers`.
import { listRouters, removeRouter } from '../../api/routing/routers.js';
import { listServers, removeServer } from '../../api/servers.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { confirm } from '../output/confirm.js';
import { note, paint, print, printable, printJson } from '../output/style.js';
import { formatTable } from '../output/table.js';
import { age } from '../output/words.js';

function coloured(status: string): string {
  if (status === 'lost') return paint('red', status);
  return paint(['ready', 'active', 'standby'].includes(status) ? 'green' : 'yellow', status);
}

export async function showRouters(target: Target, { json }: { json?: boolean }): Promise<void> {
  const { routers } = await new ApiClient(target).call(listRouters, {});
  if (json) return printJson(routers);
  if (routers.length === 0)
    return note('no router has joined yet. `skep token create --role router` prints the command for one.');
  const rows = routers.map((router) => [
    printable(router.name),
    coloured(router.status),
    router.since ? age(router.since) : '-',
    String(router.httpPort),
    String(router.tlsPort ?? '-'),
    `${printable(router.internalHost)}${router.givesPrivateAddresses ? ' (in use)' : ''}`,
  ]);
  process.stdout.write(formatTable(['ROUTER', 'STATUS', 'FOR', 'HTTP', 'TLS', 'INTERNAL ADDRESS'], rows));
}

export async function showServers(target: Target, { json }: { json?: boolean }): Promise<void> {
  const { servers } = await new ApiClient(target).call(listServers, {});
  if (json) return printJson(servers);
  const rows = servers.map(({ name, status, since, url }) => [
    printable(name),
    coloured(status),
    age(since),
    printable(url ?? '-'),
  ]);
  process.stdout.write(formatTable(['SERVER', 'STATUS', 'FOR', 'URL'], rows));
}

export async function forget(
  target: Target,
  kind: 'router' | 'server',
  name: string,
  options: { yes?: boolean },
): Promise<void> {
  await confirm(`Forget the ${kind} ${name}?`, options);
  await new ApiClient(target).call(kind === 'router' ? removeRouter : removeServer, { name });
  print(`Removed the ${kind} ${name}.`);
}
