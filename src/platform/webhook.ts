import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { causeOf } from './errors.js';

const TIMEOUT_MS = 10_000;
/** These fault the message itself, so no later attempt would fare better. */
const REFUSALS = new Set([400, 413, 422]);

export interface DeliveryFailure {
  /** It names no more of the webhook than its origin, since the rest is secret. */
  readonly cause: string;
  readonly isRefusal: boolean;
}

/** Gives nothing if the webhook took the message. */
export async function post(webhook: string, body: string, signal: AbortSignal): Promise<DeliveryFailure | undefined> {
  const url = new URL(webhook);
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const request = (url.protocol === 'https:' ? https : http).request(url, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json', 'User-Agent': 'skep' },
      agent: false,
      signal: AbortSignal.any([signal, deadline]),
    });
    const [response] = (await once(request.on('error', () => {}).end(body), 'response')) as [http.IncomingMessage];
    const status = response.on('error', () => {}).destroy().statusCode!;
    if (status < 300) return undefined;
    const hint = status < 400 ? ', a redirect: set the address that it leads to' : '';
    return { cause: `${url.origin} answered with status ${status}${hint}`, isRefusal: REFUSALS.has(status) };
  } catch (error) {
    const cause = deadline.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : causeOf(error);
    return { cause: `cannot post to ${url.origin}: ${cause}`, isRefusal: false };
  }
}
