import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A web server that answers with its $VERSION and pid. */
export const SERVER = `require('http')
  .createServer((_, response) => response.end(JSON.stringify({ version: process.env.VERSION, pid: process.pid })))
  .listen(process.env.PORT, '127.0.0.1');`;

export function writeFiles(box, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(box.folder, path)), { recursive: true });
    writeFileSync(join(box.folder, path), content);
  }
}

/** Applies the app `shop`. */
export function apply(box, fields, ...flags) {
  writeFiles(box, { 'skep.yaml': JSON.stringify({ app: 'shop', ...fields }) });
  return box.skep(['apply', ...flags]);
}

export async function statusOf(box, app = 'shop') {
  return JSON.parse((await box.skep(['status', app, '--json'])).stdout);
}

export function urlsIn({ stdout }) {
  return stdout.match(/http:\/\/\S+/g) ?? [];
}

export function ask(urls) {
  return Promise.all(urls.map(async (url) => (await fetch(url, { headers: { connection: 'close' } })).json()));
}

/** A server with cells of their own, which the sandbox's commands then talk to. */
export async function cluster(box, ...cellIds) {
  const server = await box.server();
  box.env.SKEP_SERVER = server.url;
  return { server, cells: await Promise.all(cellIds.map((id) => box.cell(server, id))) };
}
