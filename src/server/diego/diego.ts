// skep as the BBS and Locket of Diego's own programs. A server loads this folder only if it is asked to be that.
import type { Address } from '../../platform/addresses.js';
import type { Certified } from '../../platform/certificates/keys.js';
import type { Clock } from '../../platform/clock.js';
import type { Logger } from '../../platform/logger.js';
import type { Engine } from '../engine/engine.js';
import type { HttpListener } from '../http/listener.js';
import type { Trust } from '../identity/trust.js';
import { openWhileActive } from './active-port.js';
import { Auctioneer } from './auctioneer.js';
import { Caller } from './caller.js';
import { Expiry } from './expiry.js';
import { locketAcceptor } from './locket-port.js';
import { RepCalls } from './reps.js';

export { diegoControllers } from '../../core/diego/service.js';

export interface DiegoOptions {
  readonly locket: Address;
  /** A second address of the main port. */
  readonly bbs?: Address;
  readonly auctioneerUrl?: string;
}

export interface DiegoParts {
  readonly engine: Engine;
  readonly listener: HttpListener;
  readonly trust?: Trust;
  readonly outsideCertificate?: Certified;
  readonly serverName: string;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Call it before the engine starts. All that it begins follows the engine, and ends with it. */
export async function serveDiego({ locket, bbs, auctioneerUrl }: DiegoOptions, parts: DiegoParts): Promise<void> {
  const caller = new Caller(parts);
  new RepCalls({ ...parts, caller });
  if (auctioneerUrl) new Auctioneer({ ...parts, caller, url: auctioneerUrl });
  const accept = locketAcceptor(parts.trust, { ...parts, expiry: new Expiry(parts) });
  await openWhileActive({ address: locket, flag: '--locket-listen', accept, endsConnections: true }, parts);
  if (bbs) await openWhileActive({ address: bbs, flag: '--bbs-listen', accept: parts.listener.accept }, parts);
}
