import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { text } from 'node:stream/consumers';

/** Calls /api/v1 as the sandbox's admin, with nothing of skep's own client. */
export async function callApi({ env }, method, path, input) {
  const { ca, cert, key, serverName: servername } = JSON.parse(readFileSync(env.SKEP_CREDENTIALS, 'utf8'));
  const headers = input && { 'content-type': 'application/json' };
  const options = { method, headers, ca, cert, key, servername, agent: false };
  const request = https.request(`${env.SKEP_SERVER}/api/v1${path}`, options).end(JSON.stringify(input));
  const [response] = await once(request, 'response');
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(`${method} ${path}: ${response.statusCode} ${body}`);
  return JSON.parse(body);
}
