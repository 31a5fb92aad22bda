// The dashboard's files. They hold nothing of the cluster, so they need no identity; the page asks /api/v1 for the rest.
import { readFile } from 'node:fs/promises';
import { HttpError } from '../http/http-error.js';
import type { Call, Route } from '../http/route.js';

/** The build puts them beside the command's own files. */
const FOLDER = new URL('./ui/', import.meta.url);

const TYPES = {
  'index.html': 'text/html; charset=utf-8',
  'dashboard.js': 'text/javascript; charset=utf-8',
  'dashboard.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
};

const POLICY = [
  "default-src 'none'",
  ...['script-src', 'style-src', 'img-src', 'connect-src'].map((kind) => `${kind} 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((kind) => `${kind} 'none'`),
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'Content-Security-Policy': POLICY.join('; '),
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  // Under no-referrer, a browser may send `Origin: null` with the page's own requests.
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-cache',
};

async function send({ response }: Call, name: keyof typeof TYPES): Promise<void> {
  const body = await readFile(new URL(name, FOLDER)).catch(() => {
    throw new HttpError(404, 'RouterError', 'this build of skep has no dashboard');
  });
  response.writeHead(200, { ...HEADERS, 'Content-Type': TYPES[name], 'Content-Length': body.length }).end(body);
}

function redirect({ response }: Call): void {
  response.writeHead(302, { Location: '/ui/' }).end();
}

export function uiRoutes(): Route[] {
  const get = (path: string, handle: Route['handle']): Route => ({
    method: 'GET',
    path,
    roles: 'anyone',
    scope: 'open',
    handle,
  });
  const names = Object.keys(TYPES) as (keyof typeof TYPES)[];
  return [
    get('/', (call) => {
      if (!call.request.headers.accept?.includes('text/html')) throw new HttpError(404, 'RouterError', 'no such route');
      redirect(call);
    }),
    get('/ui', redirect),
    ...names.map((name) => get(name === 'index.html' ? '/ui/' : `/ui/${name}`, (call) => send(call, name))),
  ];
}
