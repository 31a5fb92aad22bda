import { readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { decode, encode, routes } from '../../test/recorded/tools/lib/bbs-codec.mjs';

/** Calls a daemon that speaks plain HTTP. */
export function apiOf({ url, dataDir }) {
  const { token } = JSON.parse(readFileSync(join(dataDir, 'admin.json'), 'utf8'));
  const headers = token ? { authorization: `Bearer ${token}` } : {};

  async function send(method, path, body) {
    const response = await new Promise((resolve, reject) =>
      http.request(url, { method, path, headers }, resolve).on('error', reject).end(body),
    );
    const bytes = await buffer(response);
    if (response.statusCode !== 200) throw new Error(`${path}: ${bytes}`);
    return bytes;
  }

  return {
    send,
    json: async (method, path, body) => JSON.parse(await send(method, `/api/v1${path}`, body && JSON.stringify(body))),
    async bbs(path, request = {}) {
      const route = routes.get(path);
      const answer = decode(route.response, await send('POST', path, route.request && encode(route.request, request)));
      if (answer.error) throw new Error(`${path}: ${answer.error.message}`);
      return answer;
    },
  };
}
