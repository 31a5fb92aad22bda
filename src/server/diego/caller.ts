import { Agent, request } from 'undici';
import { type Certified, newKeyPair } from '../../platform/certificates/keys.js';
import { type Clock, wallTimeMs } from '../../platform/clock.js';
import type { Trust } from '../identity/trust.js';

const TIMEOUT_MS = 10_000;

export interface DiegoRequest {
  readonly method: 'POST' | 'PUT';
  readonly body?: unknown;
  readonly signal: AbortSignal;
}

/** Calls the auctioneer and the reps. It shows `--cert-file`, or else a certificate from the cluster's CA. */
export class Caller {
  #current: { readonly agent: Promise<Agent>; readonly untilMs: number } | undefined;

  constructor(private readonly parts: { trust?: Trust; outsideCertificate?: Certified; clock: Clock }) {}

  /** Resolves to the status of the answer. */
  async call(url: string, { method, body, signal }: DiegoRequest): Promise<number> {
    const response = await request(url, {
      dispatcher: await this.#agent(),
      method,
      headers: { 'Content-Type': 'application/json' },
      body: body === undefined ? undefined : JSON.stringify(body),
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
      signal,
    });
    await response.body.dump();
    return response.statusCode;
  }

  #agent(): Promise<Agent> {
    const { trust, clock } = this.parts;
    const nowMs = wallTimeMs(clock);
    if (!this.#current || nowMs >= this.#current.untilMs) {
      void this.#current?.agent.then((agent) => agent.close()).catch(() => {});
      this.#current = { agent: this.#newAgent(), untilMs: nowMs + (trust?.authority.lifetimeMs ?? Infinity) / 3 };
    }
    return this.#current.agent;
  }

  async #newAgent(): Promise<Agent> {
    const { trust, outsideCertificate } = this.parts;
    const tls = trust && {
      ca: [...trust.certificates().clientCas],
      ...(outsideCertificate ?? (await certified(trust))),
    };
    return new Agent({ connect: { ...tls, timeout: TIMEOUT_MS } });
  }
}

async function certified({ authority }: Trust): Promise<Certified> {
  const { publicKey, privateKey } = await newKeyPair();
  return { cert: await authority.certifyCaller(publicKey), key: privateKey };
}
