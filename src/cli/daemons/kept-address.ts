// A cell or router keeps its first address across restarts, since running instances listen on it or were given it.
import { once } from 'node:events';
import { createServer } from 'node:net';
import type { MemberRole } from '../../api/identity-names.js';
import { findOwnAddress } from '../../client/identity/own-address.js';
import type { Target } from '../../client/target.js';
import { isLoopbackHost } from '../../platform/addresses.js';
import { codeOf, messageOf } from '../../platform/errors.js';
import type { Logger } from '../../platform/logger.js';
import { retry } from '../../platform/retry.js';
import { readVersionedFile, writeVersionedFile } from '../../platform/versioned-file.js';

const FORMAT_VERSION = 1;
const PAUSES = { firstMs: 100, longestMs: 5000 };

export interface Addressing {
  readonly role: MemberRole;
  readonly file: string;
  readonly given: string | undefined;
  readonly target: () => Target;
  readonly logger: Logger;
  readonly signal: AbortSignal;
}

/** Call it before a first join, so that a crash after that does not leave a folder that looks like an older skep's. */
export function forgetAddress(file: string): void {
  readVersionedFile(file, FORMAT_VERSION);
  writeVersionedFile(file, { version: FORMAT_VERSION });
}

async function isGoneFromMachine(address: string): Promise<boolean> {
  const server = createServer().listen({ host: address, port: 0 });
  try {
    await once(server, 'listening');
    server.close();
    return false;
  } catch (error) {
    return codeOf(error) === 'EADDRNOTAVAIL';
  }
}

function findPatiently({ target, logger, signal }: Addressing): Promise<string> {
  function shouldRetry(error: unknown, { attempts }: { attempts: number }): boolean {
    if (attempts === 1) logger.warn({ cause: messageOf(error) }, 'waiting for the server, to choose an address');
    return true;
  }
  return retry(() => findOwnAddress(target(), signal), { pauses: PAUSES, signal, shouldRetry });
}

/** The network may only be late, and a cell has workloads to look after, so it starts with what it had. */
async function successorOf(before: string, { target, signal }: Addressing): Promise<string> {
  const found = await findOwnAddress(target(), signal).catch(() => before);
  return isLoopbackHost(found) ? before : found;
}

/** The address of a member that joined with a skep that chose none. */
function loopback({ role, target, logger }: Addressing): string {
  if (target().urls.some((url) => !isLoopbackHost(new URL(url).hostname))) {
    const flag = role === 'cell' ? '--address' : '--internal-address';
    logger.warn({}, `other machines cannot reach this ${role} at 127.0.0.1: if they need to, give it ${flag}`);
  }
  return '127.0.0.1';
}

export async function settleAddress(addressing: Addressing): Promise<string> {
  const { file, given, logger } = addressing;
  const kept = readVersionedFile(file, FORMAT_VERSION);
  if (!kept) return given ?? loopback(addressing);
  const before = typeof kept.address === 'string' ? kept.address : undefined;
  // A given address may be translated on its way here, or float between machines.
  if (!given && before && (kept.given === true || !(await isGoneFromMachine(before)))) return before;

  const address = given ?? (await (before ? successorOf(before, addressing) : findPatiently(addressing)));
  if (address !== before || Boolean(given) !== kept.given) {
    writeVersionedFile(file, { version: FORMAT_VERSION, address, given: Boolean(given) });
    logger.info({ address, before }, 'other machines reach this one at this address');
  }
  return address;
}
