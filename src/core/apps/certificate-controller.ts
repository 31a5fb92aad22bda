import { LOCAL_CA } from '../../api/certificates.js';
import { secretKey } from '../../api/routing/routes.js';
import { recentRefusals, renewalAtNs, retryAtNs } from '../certificates/orders.js';
import {
  automaticHostsOf,
  type HostCertificate,
  hostCertificates,
  lrpsWanting,
  type User,
} from '../certificates/records.js';
import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import { routerConditions, routers } from '../routing/routers.js';
import { routesOfRecord } from '../routing/table.js';
import { settingOf, settings } from '../settings/settings.js';
import type { State } from '../state/state.js';
import { HOUR_NS, nsOf } from '../time.js';
import { WorkQueue } from '../work-queue.js';
import { ownerOf } from './process-guids.js';

export interface Issuers {
  /** The local CA signs for every name, and no other is asked. */
  readonly signsLocally: boolean;
  /** The CA to ask while `acme.directory` is not set. */
  readonly defaultDirectory: string;
}

/** What a host's record should be, and when time alone changes that. */
type Outlook = readonly [HostCertificate | undefined, bigint?];

function usersOf(state: State, host: string): User[] {
  const users = new Map<string, User>();
  for (const processGuid of lrpsWanting(state, host)) {
    const owner = ownerOf(processGuid);
    if (owner) users.set(`${owner.app}/${owner.name}`, { app: owner.app, name: owner.name });
    else users.set(processGuid, { processGuid });
  }
  return [...users.keys()].sort().map((key) => users.get(key)!);
}

/** No route wants the host. The record stays until its certificate and refusals expire, in case a route comes back. */
function unwanted(record: HostCertificate, nowNs: bigint): Outlook {
  const refusals = recentRefusals(record, nowNs);
  const ends = [record.issued ? nsOf(record.issued.endsAt) : 0n, ...refusals.map((time) => nsOf(time) + HOUR_NS)];
  const untilNs = ends.reduce((latest, endNs) => (endNs > latest ? endNs : latest));
  return untilNs > nowNs ? [{ ...record, order: undefined, lacks: undefined }, untilNs] : [undefined];
}

function canAnswerChallenges(state: State): boolean {
  return [...routerConditions.all(state).keys()].some((name) =>
    routers.get(state, name)?.description.features?.includes('https'),
  );
}

/** Begins each order when it is due. The server carries it out. */
export class CertificateController implements Controller {
  readonly queue = new WorkQueue('certificates');
  /** By host, the secrets that routes have just stopped naming. */
  readonly #standIns = new Map<string, string>();

  constructor(
    state: State,
    private readonly issuers: Issuers,
  ) {
    // A record comes and goes in the same commit as the routes that want it.
    this.queue.addAll(hostCertificates.all(state).keys());
  }

  notice(change: Change, state: State): void {
    if (change.kind === 'desired') {
      this.queue.addAll(automaticHostsOf(change.before));
      this.queue.addAll(automaticHostsOf(change.after));
      for (const route of routesOfRecord(change.before)) {
        if (route.kind !== 'http' || !route.tls || lrpsWanting(state, route.host).length === 0) continue;
        this.#standIns.set(route.host, secretKey(route.tls));
        this.queue.add(route.host);
      }
    } else if (hostCertificates.owns(change)) this.queue.add(change.key);
    else if (settings.owns(change) || (routerConditions.owns(change) && !(change.before && change.after)))
      this.queue.addAll(hostCertificates.all(state).keys());
  }

  step(state: State, context: Context): Decision | undefined {
    return this.queue.decideNext(context, (host) => {
      const [after, againAtNs] = this.#outlook(state, host, context);
      this.#standIns.delete(host);
      this.queue.wakeAt(host, againAtNs);
      const change = hostCertificates.put(state, host, after);
      return JSON.stringify(change.before) === JSON.stringify(after) ? undefined : accept([change]);
    });
  }

  #issuerFor(state: State, host: string): string {
    if (this.issuers.signsLocally || /(^|\.)localhost$/.test(host)) return LOCAL_CA;
    return settings.get(state, 'acme.directory')?.value ?? this.issuers.defaultDirectory;
  }

  #outlook(state: State, host: string, context: Context): Outlook {
    const { nowNs } = context;
    let record: HostCertificate = {
      ...hostCertificates.get(state, host),
      users: usersOf(state, host),
      lacks: undefined,
    };
    if (record.users.length === 0) return unwanted(record, nowNs);
    const [issuer, email] = [this.#issuerFor(state, host), settingOf(state, 'acme.email')];
    const { issued, order, failure } = record;
    if (!issued) record = { ...record, standIn: this.#standIns.get(host) ?? record.standIn };
    if (order?.issuer === issuer) return [record];
    record = { ...record, order: undefined };
    if (failure && failure.issuer !== issuer) record = { ...record, failure: undefined, refusals: undefined };
    else if (failure && failure.email !== email) record = { ...record, failure: { ...failure, email, waitMs: 0 } };

    const dueNs = issued?.issuer === issuer ? renewalAtNs(issued, nowNs) : 0n;
    if (dueNs > nowNs) return [{ ...record, failure: undefined }, dueNs];
    if (issuer !== LOCAL_CA && email === undefined) return [{ ...record, lacks: 'email' }];
    const allowedNs = retryAtNs(record, nowNs);
    if (allowedNs > nowNs) return [record, allowedNs];
    if (issuer !== LOCAL_CA && !canAnswerChallenges(state)) return [{ ...record, lacks: 'router' }];
    return [{ ...record, order: { phase: 'ordering', ...record.failure?.unfinished, issuer, id: context.newGuid() } }];
  }
}
