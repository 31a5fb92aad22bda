import { newKeyPair } from '../../platform/certificates/keys.js';
import type { Account } from './acme.js';
import { factsOf } from './facts.js';

/** The network, the cryptography and the chance that an order needs, which a simulator can stand in for. */
export interface OrderTools {
  openAccount(directoryUrl: string, accountKey: string, email: string): Promise<Account>;
  newKey(): Promise<string>;
  certificateRequest(host: string, key: string): Promise<string>;
  factsOf: typeof factsOf;
  random: () => number;
}

export const systemTools: OrderTools = {
  openAccount: async (...args) => (await import('./acme.js')).openAccount(...args),
  newKey: async () => (await newKeyPair()).privateKey,
  certificateRequest: async (...args) => (await import('./acme.js')).certificateRequest(...args),
  factsOf,
  random: Math.random,
};
