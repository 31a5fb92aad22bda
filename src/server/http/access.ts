import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import { isLoopbackHost } from '../../platform/addresses.js';
import { HttpError } from './http-error.js';
import type { Identity, Route } from './route.js';

/** Who sent a request, if it shows that. It throws if what is shown no longer counts. */
export type Authenticate = (request: IncomingMessage) => Identity | undefined;

const ADMIN: Identity = { role: 'admin', name: 'admin' };
const NOBODY: Identity = { role: 'reader', name: 'anonymous' };

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

export const trustEveryone: Authenticate = () => ADMIN;

export function adminByToken(token: string): Authenticate {
  const wanted = digest(`Bearer ${token}`);
  return ({ headers }) => (timingSafeEqual(digest(headers.authorization ?? ''), wanted) ? ADMIN : undefined);
}

export function authorize(
  request: IncomingMessage,
  { roles, scope }: Pick<Route, 'roles' | 'scope'>,
  authenticate: Authenticate,
): Identity {
  if (roles === 'anyone') return NOBODY;
  const identity = authenticate(request);
  if (!identity) {
    throw new HttpError(
      401,
      'Unauthorized',
      'the server needs valid credentials: give --credentials, such as its admin.json',
    );
  }
  const { role } = identity;
  if (role === 'admin' || (role === 'deployer' ? scope !== 'cluster' : roles.includes(role))) return identity;
  throw new HttpError(403, 'Forbidden', `a ${identity.role} may not do this`);
}

/** Any web page can send requests to loopback, also under a name of its own that resolves there. */
export function refuseForeignPages({ headers, socket }: IncomingMessage): void {
  const { host = '', origin } = headers;
  const encrypted = (socket as TLSSocket).encrypted === true;
  if (!encrypted && host !== '' && !isLoopbackHost(host.replace(/:\d+$/, ''))) {
    throw new HttpError(403, 'Forbidden', 'without TLS, the Host header must name a loopback address');
  }
  if (origin !== undefined && origin !== `${encrypted ? 'https' : 'http'}://${host}`) {
    throw new HttpError(403, 'Forbidden', 'requests from another origin are refused');
  }
}
