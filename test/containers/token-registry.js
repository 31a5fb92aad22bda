// Debian's registry over TLS, with a token server, as public registries have them.
import { createPrivateKey, sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startRegistry } from './images.js';
import { system } from './support.js';

/** Not loopback, which is never reached through a proxy. It exists only in the test's own network namespace. */
const ADDRESS = '192.0.2.10';

function tokenFor(query, { key, cert }) {
  const [type, name, action] = query.get('scope').split(':');
  const header = { typ: 'JWT', alg: 'RS256', x5c: [new X509Certificate(cert).raw.toString('base64')] };
  const claims = { iss: 'tests', aud: query.get('service'), exp: 2 ** 32, access: [{ type, name, actions: [action] }] };
  const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${signed}.${sign('sha256', Buffer.from(signed), createPrivateKey(key)).toString('base64url')}`;
}

/** It serves what is in `storage` to the user `me` with `guard.password`, or for the identity token `refresh-me`. */
export async function startTokenRegistry(storage) {
  system('ip', 'address', 'replace', `${ADDRESS}/32`, 'dev', 'lo');
  const [key, certificate] = ['key.pem', 'certificate.pem'].map((name) => join(storage, name));
  const subject = `-subj /CN=tests -addext subjectAltName=IP:${ADDRESS}`;
  system('sh', '-c', `openssl req -x509 -newkey rsa:2048 -nodes ${subject} -keyout ${key} -out ${certificate} 2>&1`);
  const pair = { key: readFileSync(key), cert: readFileSync(certificate) };
  const guard = { password: 'right', asked: 0, certificate };

  const tokens = createServer(pair, async (request, response) => {
    guard.asked++;
    const query = new URLSearchParams(request.method === 'POST' ? await text(request) : request.url.split('?')[1]);
    if (query.get('grant_type') === 'refresh_token' && query.get('refresh_token') === 'refresh-me') {
      response.end(JSON.stringify({ access_token: tokenFor(query, pair) }));
    } else if (request.headers.authorization === `Basic ${btoa(`me:${guard.password}`)}`) {
      response.end(JSON.stringify({ token: tokenFor(query, pair) }));
    } else response.writeHead(401).end(JSON.stringify({ details: 'that password has expired' }));
  });
  await once(tokens.listen(0, ADDRESS), 'listening');
  onTestFinished(() => tokens.close().closeAllConnections());

  const realm = `https://${ADDRESS}:${tokens.address().port}/token`;
  const registry = await startRegistry(storage, {
    http: { addr: `${ADDRESS}:0`, tls: { certificate, key } },
    auth: { token: { realm, service: 'images', issuer: 'tests', rootcertbundle: certificate } },
  });
  onTestFinished(registry.stop);
  return Object.assign(guard, { host: registry.host, stop: registry.stop });
}
