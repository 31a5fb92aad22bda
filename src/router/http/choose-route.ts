import type { Pool } from '../table/pool.js';
import { type Answer, plainAnswer, redirectToHttps, refusal } from './answers.js';
import { type Origin, schemeOf } from './forwarding.js';
import type { RequestHead } from './head.js';
import type { HttpParts } from './parts.js';

const CHALLENGES = '/.well-known/acme-challenge/';
const DOT_SEGMENT = /(?:\/|\\|%2f|%5c)(?:\.|%2e){2}(?:$|[/\\;]|%2f|%5c)/i;

/** The instances that a request is for, or the router's own answer to it. */
export function chooseRoute(request: RequestHead, origin: Origin, parts: HttpParts): Pool | Answer {
  const { host, path } = request;
  const table = parts.table();
  if (!table) return refusal(503, 'the router has not had its routes from the server yet');
  const challenge = path.startsWith(CHALLENGES) && table.challengeFor(path.slice(CHALLENGES.length));
  if (challenge) return plainAnswer(200, challenge);
  const pool = table.httpPool(host, path);
  if (!pool) {
    return refusal(404, table.hasHost(host) ? `no route of ${host} covers this path` : `no route has the host ${host}`);
  }
  if (pool.path !== '' && DOT_SEGMENT.test(path)) return refusal(400, `".." could lead out of ${pool.name}`);
  if (pool.asksForHttps === 'none' || schemeOf(request, origin) === 'https') return pool;
  // A site that is moving to HTTPS stays up while its certificate is ordered.
  if (pool.asksForHttps === 'some' && !table.certificateFor(host)) return pool;
  return redirectToHttps(request, parts.tlsPort);
}
