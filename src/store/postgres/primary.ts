import { lookup } from 'node:dns/promises';
import { userInfo } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { causeOf, codeOf, messageOf } from '../../platform/errors.js';
import { passwordFor } from './password.js';
import { Session } from './session.js';
import { tlsTries } from './tls.js';
import { type Host, hostsIn, isSocket, type Parameters, parametersOf } from './url.js';

const CONNECT_LIMIT_MS = 10_000;
/** libpq waits this long even if `connect_timeout` is less. */
const SHORTEST_CONNECT_LIMIT_MS = 2000;
/** After these, the same address is not worth a second try with or without TLS. */
const UNREACHABLE = /^(ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT)$/;
const NO_TLS = 'The server does not support SSL connections';
const NEEDS_BINDING = 'channel_binding=require needs TLS and a SCRAM password, and the server does not ask for that';

const nameOf = (host: Host): string => (isSocket(host) ? host.name : `${host.name}:${host.port}`);

/** The list, with that item in front if it has it. */
const preferring = <Item>(first: Item | undefined, items: readonly Item[]): Item[] =>
  items.toSorted((a, b) => Number(b === first) - Number(a === first));

async function addressesOf(host: Host, limitMs: number): Promise<string[]> {
  if (host.address || isSocket(host)) return [host.address ?? host.name];
  const late = sleep(limitMs, undefined, { ref: false });
  const found = await Promise.race([lookup(host.name, { all: true }), late]);
  if (!found) throw new Error('its name was not resolved in time');
  return found.map(({ address }) => address);
}

/** The driver binds a password to the TLS channel if the server offers that, but cannot be told to insist. */
function watchBinding({ connection }: pg.Client): { isOffered: boolean; isProven: boolean } {
  const binding = { isOffered: false, isProven: false };
  connection.on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
    binding.isOffered = mechanisms.includes('SCRAM-SHA-256-PLUS') && 'encrypted' in connection.stream;
  });
  connection.on('authenticationSASLFinal', () => (binding.isProven = binding.isOffered));
  return binding;
}

/** Finds the server that takes writes, among those that a URL leads to. */
export class Primary {
  readonly #parameters: Parameters;
  readonly #hosts: Host[];
  /** It is tried first, so that a dead host costs its wait once, and all sessions go to one place. */
  #last: { host: Host; address: string } | undefined;

  constructor(url: string) {
    this.#parameters = parametersOf(url, process.env);
    this.#hosts = hostsIn(this.#parameters);
  }

  /** A session whose statements have that limit. */
  async connect(limitMs: number): Promise<Session> {
    const faults = new Set<string>();
    for (const host of preferring(this.#last?.host, this.#hosts)) {
      const note = (fault: unknown): void =>
        void faults.add(`${this.#hosts.length > 1 ? `${nameOf(host)}: ` : ''}${causeOf(fault)}`);
      const addresses = (await addressesOf(host, this.#connectLimitMs(limitMs)).catch(note)) ?? [];
      for (const address of preferring(this.#last?.address, addresses)) {
        const session = await this.#open(host, address, limitMs, note);
        if (!session) continue;
        this.#last = { host, address };
        return session;
      }
    }
    throw new Error(`PostgreSQL: ${[...faults].join('; ')}`);
  }

  #connectLimitMs(limitMs: number): number {
    const askedMs = Number(this.#parameters.connect_timeout) * 1000;
    return Math.min(limitMs, askedMs > 0 ? Math.max(askedMs, SHORTEST_CONNECT_LIMIT_MS) : CONNECT_LIMIT_MS);
  }

  async #open(host: Host, address: string, limitMs: number, note: (fault: unknown) => void): Promise<Session | void> {
    const tries = isSocket(host) ? [false as const] : tlsTries(this.#parameters, host.name);
    for (const ssl of tries) {
      try {
        const client = await this.#logIn(host, address, ssl, limitMs);
        return await Session.begin(client, limitMs).catch((error: Error) => note(error.cause ?? error));
      } catch (error) {
        const isLate = messageOf(error) === 'timeout expired';
        if (messageOf(error) !== NO_TLS || tries.length === 1) note(isLate ? 'timed out' : error);
        if (isLate || UNREACHABLE.test(codeOf(error) ?? '')) return;
      }
    }
  }

  async #logIn(host: Host, address: string, ssl: ConnectionOptions | false, limitMs: number): Promise<pg.Client> {
    const parameters = this.#parameters;
    const { user = process.env.USER ?? userInfo().username, dbname: database = user } = parameters;
    const mustBind = parameters.channel_binding === 'require';
    const client = new pg.Client({
      ...{ host: address, port: host.port, user, database, ssl, options: parameters.options },
      ...{ sslnegotiation: (ssl && parameters.sslnegotiation) || 'postgres', enableChannelBinding: mustBind },
      password() {
        if (mustBind && !binding.isOffered) throw new Error(NEEDS_BINDING);
        return passwordFor(parameters, host, database, user);
      },
      application_name: parameters.application_name ?? parameters.fallback_application_name ?? 'skep',
      connectionTimeoutMillis: this.#connectLimitMs(limitMs),
      keepAlive: true,
    } as pg.ClientConfig);
    const binding = watchBinding(client);
    try {
      await client.on('error', () => {}).connect();
      if (mustBind && !binding.isProven) throw new Error(NEEDS_BINDING);
      return client;
    } catch (error) {
      client.connection.stream.destroy();
      throw error;
    }
  }
}
