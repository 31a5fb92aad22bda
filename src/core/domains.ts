import * as z from 'zod';
import { APPS_DOMAIN } from '../model/conventions.js';
import { accept, type Context, type Decision } from './decision.js';
import { refuseLong } from './limits.js';
import type { State } from './state/state.js';
import { Table } from './state/table.js';
import { SECOND_NS } from './time.js';

/** A fresh domain is one whose owner has lately vouched for its desired LRPs, so that anything else in it may be stopped. */
const domains = new Table(
  'domain',
  z.object({ /** In decimal. Absent: for ever. */ freshUntilNs: z.string().optional() }),
);

const hasRunOut = (freshUntilNs: string | undefined, nowNs: bigint): boolean =>
  freshUntilNs !== undefined && BigInt(freshUntilNs) <= nowNs;

export function upsertDomain(state: State, domain: string, ttlSeconds: number, { nowNs }: Context): Decision {
  const freshUntilNs = ttlSeconds === 0 ? undefined : String(nowNs + BigInt(ttlSeconds) * SECOND_NS);
  return refuseLong({ domain }) ?? accept([domains.put(state, domain, { freshUntilNs })]);
}

export function isFresh(state: State, domain: string, nowNs: bigint): boolean {
  const record = domains.get(state, domain);
  return domain === APPS_DOMAIN || (record !== undefined && !hasRunOut(record.freshUntilNs, nowNs));
}

/** The domains that clients have kept fresh. */
export function freshDomains(state: State, nowNs: bigint): string[] {
  return [...domains.all(state)]
    .filter(([, { freshUntilNs }]) => !hasRunOut(freshUntilNs, nowNs))
    .map(([name]) => name);
}

export function forgetStaleDomains(state: State, { nowNs }: Context): Decision {
  const stale = [...domains.all(state)].filter(([, { freshUntilNs }]) => hasRunOut(freshUntilNs, nowNs));
  return accept(stale.map(([name]) => domains.put(state, name, undefined)));
}
