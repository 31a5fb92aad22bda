// How a registry's `WWW-Authenticate` is answered.
import * as z from 'zod';
import { parseUrl } from '../../../transfer/http.js';
import type { Login } from './docker-config.js';
import { jsonIn, type Request } from './registry-client.js';

const tokenAnswer = z.object({ token: z.string().nullish(), access_token: z.string().nullish() });

/** The `Authorization` that stands for a login by itself. */
export function authorizationOf(login: Login | undefined): string | undefined {
  if (!login || 'identityToken' in login) return undefined;
  if ('registryToken' in login) return `Bearer ${login.registryToken}`;
  return `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
}

/** What to ask a token service, if the challenge names one and the login needs it. */
export function tokenRequestFor(
  challenge: string,
  repository: string,
  login: Login | undefined,
  actions = 'pull',
): { url: URL; request: Request } | undefined {
  if (!/^bearer\s/i.test(challenge) || (login && 'registryToken' in login)) return undefined;
  const field = (name: string): string | undefined =>
    new RegExp(`\\b${name}=(?:"([^"]*)"|([^,\\s]*))`, 'i').exec(challenge)?.slice(1).join('');
  const [url, service] = [parseUrl(field('realm') ?? ''), field('service')];
  const wish = { ...(service && { service }), scope: `repository:${repository}:${actions}` };
  if (login && 'identityToken' in login) {
    const form = { ...wish, grant_type: 'refresh_token', refresh_token: login.identityToken, client_id: 'skep' };
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    return { url, request: { method: 'POST', headers, body: new URLSearchParams(form).toString() } };
  }
  for (const [name, value] of Object.entries(wish)) url.searchParams.set(name, value);
  return { url, request: { authorization: authorizationOf(login) } };
}

export function tokenIn(answer: Buffer): string | undefined {
  const { data } = tokenAnswer.safeParse(jsonIn(answer.toString()));
  return data?.token || data?.access_token || undefined;
}
