import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { type CellSummary, listCells } from '../../api/cells.js';
import { count, formatSpan } from '../../api/format.js';
import { ApiClient, ApiError } from '../../client/api-client.js';
import { requestTo } from '../../client/failover.js';
import { connectionFault } from '../../client/identity/connection-fault.js';
import type { Target } from '../../client/target.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import { messageOf } from '../../platform/errors.js';
import { probePort, ownAddresses } from '../network.js';
import { failure, type Finding, ok, orOk, warning } from './finding.js';

const ANSWER_LIMIT_MS = 10_000;
/** The `Date` header has whole seconds. */
const TOLERATED_SKEW_MS = 5000;
/** One among the private ports, and one among the mapped. */
const SAMPLE_PORTS = [20_000, 61_000];
const MOST_PROBED = 100;

interface Answer {
  readonly url: string;
  readonly fault?: string;
  readonly isActive?: boolean;
  /** How far this machine is ahead. */
  readonly skewMs?: number;
}

async function ask(url: string, target: Target): Promise<Answer> {
  try {
    const options = { ...target.tls, path: '/healthz', signal: AbortSignal.timeout(ANSWER_LIMIT_MS) };
    const { request } = requestTo({ url, hasFallback: false }, options);
    const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
    response.destroy();
    return { url, isActive: response.statusCode === 200, skewMs: Date.now() - Date.parse(response.headers.date ?? '') };
  } catch (error) {
    return { url, fault: connectionFault(url, error, target) };
  }
}

function checkClock(skewMs: number): Finding {
  if (!(Math.abs(skewMs) > TOLERATED_SKEW_MS)) return ok('clock', "it agrees with the server's");
  const detail = `it is ${formatSpan(Math.abs(skewMs))} ${skewMs > 0 ? 'ahead of' : 'behind'} the server's`;
  return failure('clock', detail, 'on the machine that is wrong: sudo timedatectl set-ntp true');
}

export async function checkServers(target: Target): Promise<Finding[]> {
  const answers = await Promise.all(target.urls.map((url) => ask(url, target)));
  const active = answers.find(({ isActive }) => isActive);
  const findings = answers.map(({ url, fault, isActive }) => {
    if (fault === undefined) {
      if (active) return ok('server', `${url} ${isActive ? 'answers' : 'stands by'}`);
      return failure('server', `${url} is not serving`, 'see why on its machine, with `journalctl -u skep-server`');
    }
    const fix = `run \`sudo skep doctor\` on its machine, and open TCP port ${new URL(url).port} to this one`;
    return (active ? warning : failure)('server', `cannot reach ${url}: ${fault}`, fix);
  });
  return active ? [...findings, checkClock(active.skewMs!)] : findings;
}

function checkCell({ id, kind, status, address }: CellSummary, isAlone: boolean): Finding[] {
  if (status !== 'ready') {
    const first = kind === 'diego' ? 'give every server --locket-listen' : 'run `sudo skep doctor` on its machine';
    const fix = `${first}, or if ${kind === 'diego' ? 'the cell' : 'that'} is gone for good: skep ${kind === 'diego' ? 'cells' : 'machines'} remove ${id}`;
    return [failure('cells', `${id} is ${status}`, fix)];
  }
  if (isAlone || !isLoopbackHost(address)) return [];
  const detail = `${id} has the address ${address}, so only its own machine reaches its instances`;
  return [warning('cells', detail, 'on its machine: sudo skep install --address IP')];
}

export async function checkCells(target: Target): Promise<Finding[]> {
  try {
    const { cells } = await new ApiClient(target).call(listCells, {});
    if (cells.length === 0) return [warning('cells', 'there is none, so nothing can run', 'skep setup USER@HOST')];
    const findings = cells.flatMap((cell) => checkCell(cell, cells.length === 1));
    return orOk(findings, 'cells', `${count(cells.length, 'cell')}, all ready`);
  } catch (error) {
    if (error instanceof ApiError && error.status === 403)
      return [
        warning('cells', 'not checked, since these credentials may not list them', "use a reader's or an admin's"),
      ];
    return [failure('cells', messageOf(error), 'get new credentials, as by running `skep setup` on the server again')];
  }
}

/** From a member of the cluster. */
export async function checkMembers(addresses: readonly string[]): Promise<Finding[]> {
  const own = ownAddresses();
  const others = addresses.filter((address) => !own.includes(address)).slice(0, MOST_PROBED);
  if (others.length === 0) return [];
  const findings = await Promise.all(
    others.map(async (address) => {
      const probes = await Promise.all(SAMPLE_PORTS.map((port) => probePort(address, port)));
      const silent = probes.find(({ answer }) => answer === 'none');
      const fix =
        "if it is up, allow all TCP between the machines, in its firewall (`ufw allow from IP`) and its provider's";
      return silent ? [failure('network', `cannot reach instances on ${address}: ${silent.cause}`, fix)] : [];
    }),
  );
  return orOk(findings.flat(), 'network', `${count(others.length, 'other machine')} can be reached`);
}

/** From outside the cluster. */
export async function checkIngress(host: string): Promise<Finding[]> {
  const findings = await Promise.all(
    [80, 443].map(async (port) => {
      const { answer, cause } = await probePort(host, port);
      const fix = `open TCP port ${port}, in the machine's firewall and its provider's`;
      return answer === 'open' ? [] : [warning('router', `cannot reach port ${port} of ${host}: ${cause}`, fix)];
    }),
  );
  return orOk(findings.flat(), 'router', `ports 80 and 443 of ${host} answer`);
}
