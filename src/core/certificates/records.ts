// The certificates that the cluster gets by itself, for routes that ask for HTTPS and name no secret.
import * as z from 'zod';
import { orderPhase } from '../../api/certificates.js';
import { type Route, type SecretName, SKEP_ROUTER } from '../../api/routing/routes.js';
import { routesOfRecord } from '../routing/table.js';
import type { DesiredRecord } from '../state/records.js';
import { DESIRED_LRPS, type State } from '../state/state.js';
import { Table } from '../state/table.js';

const time = z.iso.datetime();

/** `pem` is the chain and its key. */
const issued = z.object({ issuer: z.string(), pem: z.string(), receivedAt: time, startsAt: time, endsAt: time });
export type Issued = z.infer<typeof issued>;

/** It holds all that another server needs to take it up. */
const order = z.object({
  id: z.string(),
  issuer: z.string(),
  phase: orderPhase,
  /** Where the CA keeps it, and the private key that it is for. */
  url: z.string().optional(),
  key: z.string().optional(),
  /** What the routers answer the CA with. */
  challenge: z.string().optional(),
});
export type Order = z.infer<typeof order>;

const failure = z.object({
  /** ACME's type of error, such as `dns`, or `unavailable` if the CA gave no verdict. */
  type: z.string(),
  /** In the CA's words. */
  cause: z.string(),
  at: time,
  /** The first of the failures in a row, and how many they are. */
  since: time,
  count: z.int(),
  /** From `at` to the next try. */
  waitMs: z.number(),
  /** The CA itself asked for this much, so nothing shortens it. */
  leastWaitMs: z.number(),
  /** The settings that it happened with. */
  issuer: z.string(),
  email: z.string().optional(),
  /** The CA may have signed already, so the next try goes on with it. */
  unfinished: order.optional(),
});
export type Failure = z.infer<typeof failure>;

/** A service, or else a raw LRP. */
const user = z.object({ app: z.string().optional(), name: z.string().optional(), processGuid: z.string().optional() });
export type User = z.infer<typeof user>;

const hostCertificate = z.object({
  users: z.array(user),
  issued: issued.optional(),
  /** The APP/NAME of the secret that the route named before, which serves until one is issued. */
  standIn: z.string().optional(),
  order: order.optional(),
  failure: failure.optional(),
  /** When the CA last refused, which it counts by the hour. */
  refusals: z.array(time).optional(),
  /** What keeps an order that is due from beginning. */
  lacks: z.enum(['email', 'router']).optional(),
});
export type HostCertificate = Readonly<z.infer<typeof hostCertificate>>;

/** By host name. */
export const hostCertificates = new Table<HostCertificate>('host-certificate', hostCertificate);
export const certificatesOfApp = hostCertificates.index(({ users }) => users.flatMap(({ app }) => app ?? []));

const issuingKey = z.object({ key: z.string(), cert: z.string().optional() });
export type IssuingKey = z.infer<typeof issuingKey>;

/** `acme-account` and `local-ca`. Each is made once. */
export const issuingKeys = new Table<IssuingKey>('issuing-key', issuingKey);

/** Routers are told of these certificates as of an app's secrets, which the first release knows. No app has this name. */
const PSEUDO_APP = '_cluster';

export const secretNameFor = (host: string): SecretName => ({ app: PSEUDO_APP, name: host });

export function hostOfSecretKey(key: string): string | undefined {
  return key.startsWith(`${PSEUDO_APP}/`) ? key.slice(PSEUDO_APP.length + 1) : undefined;
}

/** A CA certifies a wildcard only by a challenge in DNS, which skep cannot answer. */
export function automaticHostOf(route: Route): string | undefined {
  return route.kind === 'http' && route.https && !route.tls && !route.host.startsWith('*') ? route.host : undefined;
}

export function automaticHostsOf(desired: DesiredRecord | undefined): string[] {
  // Routes under Diego's keys never ask for a certificate, so they need not be read.
  if (!desired?.bytes.includes(SKEP_ROUTER)) return [];
  return [...new Set(routesOfRecord(desired).flatMap((route) => automaticHostOf(route) ?? []))];
}

export function lrpsWanting(state: State, host: string): string[] {
  return [...state.index(DESIRED_LRPS, automaticHostsOf).get(host).keys()];
}
