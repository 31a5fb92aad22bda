// Why an app's port refuses connections, told from where the app does listen.
import { LISTENS_ELSEWHERE } from '../../api/apps/logs.js';
import { type Address, formatAddress, isLoopbackHost } from '../../platform/addresses.js';

const MAX_NAMED = 4;

/** `wanted` is where the cell dials `port`, the number in the manifest. Undefined if the app listens there. */
export function explainRefusal(found: readonly Address[], wanted: Address, port: number): string | undefined {
  if (found.length === 0) return undefined;
  const onPort = found.filter((listener) => listener.port === wanted.port);
  if (onPort.some(({ host }) => host === wanted.host || host === '0.0.0.0')) return undefined;
  const names = [...new Set((onPort.length > 0 ? onPort : found).map(formatAddress))].sort();
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  const fix = fixFor(onPort.length > 0, found, wanted, port);
  return `${LISTENS_ELSEWHERE} ${names.slice(0, MAX_NAMED).join(', ')}${more}, not on ${formatAddress(wanted)}. ${fix}`;
}

function fixFor(isOnPort: boolean, found: readonly Address[], wanted: Address, port: number): string {
  const host = isLoopbackHost(wanted.host) ? wanted.host : '0.0.0.0';
  if (isOnPort) return `Have it listen on ${host}.`;
  const isHidden = found.every((listener) => isLoopbackHost(listener.host) && listener.host !== wanted.host);
  const where = isHidden ? `${host} and $PORT` : '$PORT';
  if (wanted.port !== port) return `Have it listen on ${where}: a plain process gets a free port, not its "port".`;
  return `Have it listen on ${where}${isHidden ? '' : ', or set "port" to the one that it uses'}.`;
}
