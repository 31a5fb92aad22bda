import { expect, onTestFinished } from 'vitest';
import { locketAt } from './locket-client.js';

export const LOCKET = ['--locket-listen', '127.0.0.1:0'];

/** The addresses that a server has opened for this flag so far. */
export const openedBy = ({ output }, flag) =>
  [...output.stderr.matchAll(new RegExp(`"flag":"${flag}","address":"([^"]+)"`, 'g'))].map(([, address]) => address);

/** Waits until the server is active. */
export async function addressOf(server, flag = '--locket-listen') {
  await expect.poll(() => openedBy(server, flag)).not.toEqual([]);
  return openedBy(server, flag)[0];
}

export async function locketOf(server, tls) {
  const locket = locketAt(await addressOf(server), tls);
  onTestFinished(locket.close);
  return locket;
}

export const aLock = (key, owner, ttl = 600) => ({ key, owner, type_code: 1, ttl });
export const DONE = { resources: [] };
