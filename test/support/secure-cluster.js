// A server with TLS, and the ways to be someone to it.
import { once } from 'node:events';
import https from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import { createCredentials, createToken } from '../../src/api/identity.js';
import { parseJoinToken } from '../../src/api/identity-names.js';
import { CELL_LINK_PATH, LINK_VERSION } from '../../src/api/link.js';
import { ApiClient } from '../../src/client/api-client.js';
import { readCredentials } from '../../src/client/credentials.js';
import { keepLinked } from '../../src/client/dial.js';
import { joinOnce } from '../../src/client/identity/enrolment.js';
import { newKeyPair } from '../../src/platform/certificates/keys.js';
import { systemClock } from '../../src/platform/clock.js';

const HOUR_MS = 3_600_000;

/** Starts `skep server`, which the sandbox's commands then talk to as its admin. */
export async function secureServer(box, flags = [], { name = 'server', env } = {}) {
  const dataDir = join(box.folder, name);
  const server = await box.daemon(['server', '--listen', '127.0.0.1:0', '--data-dir', dataDir, ...flags], { env });
  const adminFile = join(dataDir, 'admin.json');
  box.env.SKEP_CREDENTIALS ??= adminFile;
  const admin = () => readCredentials(adminFile);
  const call = (endpoint, input = {}) => new ApiClient(admin()).call(endpoint, input);
  const token = async (role = 'cell', lifetimeMs = HOUR_MS) => (await call(createToken, { role, lifetimeMs })).token;

  /** The target of a new identity, made as the commands make it. */
  async function identity(role, name = role, lifetimeMs = HOUR_MS, rights = undefined) {
    const [keys, urls] = [await newKeyPair(), [server.url]];
    if (role === 'cell' || role === 'router') {
      const application = { role, name, urls, keys, token: parseJoinToken(await token(role)) };
      return joinOnce(application, new AbortController().signal);
    }
    const { certificate } = await call(createCredentials, {
      role,
      name,
      lifetimeMs,
      rights,
      publicKey: keys.publicKey,
    });
    return { urls, tls: { ...admin().tls, cert: certificate, key: keys.privateKey } };
  }

  const deployer = (name, rights) => identity('deployer', name, HOUR_MS, rights);
  const stranger = () => ({ urls: [server.url], tls: { ca: admin().tls.ca } });
  return { ...server, adminFile, admin, call, token, identity, deployer, stranger };
}

export function cellArgs(box, id, ...flags) {
  return ['cell', '--id', id, '--data-dir', join(box.folder, id), '--stack', 'host=host', ...flags];
}

/** Starts `skep cell` with a new token. */
export async function joinedCell(box, server, id, ...flags) {
  return box.daemon(cellArgs(box, id, '--server', server.url, '--join-token', await server.token(), ...flags));
}

/** Resolves to the response once its head has come. Each request has a connection of its own, unless given an agent. */
export function open({ urls, tls }, method, path, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const headers = { 'content-length': Buffer.byteLength(body ?? ''), ...options.headers };
    https
      .request(urls[0], { ...tls, agent: false, ...options, method, path, headers }, (response) =>
        resolve(response.on('error', () => {})),
      )
      .on('error', reject)
      .end(body);
  });
}

export async function send(target, method, path, options) {
  const response = await open(target, method, path, options);
  return { status: response.statusCode, body: await buffer(response) };
}

/** The status with which a route answers. `UPGRADE` asks for a WebSocket. */
export async function statusOf(target, method = 'GET', path = '/api/v1/cells') {
  if (method !== 'UPGRADE') return (await open(target, method, path)).destroy().statusCode;
  const socket = new WebSocket(new URL(path, target.urls[0]), target.tls).on('error', () => {});
  const status = await Promise.race([
    once(socket, 'open').then(() => 101),
    once(socket, 'unexpected-response').then(([, response]) => response.statusCode),
  ]);
  socket.terminate();
  return status;
}

/** Keeps a cell's link as `skep cell` would, runs nothing, and notes what happens to it. */
export function scriptedCell(target, id, signal) {
  const cell = { received: [], closings: 0, failures: [], send: undefined };
  const capacity = { memoryMb: 1024, diskMb: 1024, containers: 10 };
  const stacks = [{ name: id, host: true }];
  const description = { id, folderId: id, zone: '', address: '127.0.0.1', capacity, stacks };
  void keepLinked({
    target: () => target,
    path: CELL_LINK_PATH,
    clock: systemClock,
    signal,
    connected(link) {
      cell.send = (message) => link.send(message);
      const rest = { schemes: [], tags: [], labels: {} };
      link.send({ kind: 'hello', version: LINK_VERSION, cell: { ...description, ...rest }, containers: [] });
      return { message: (message) => cell.received.push(message), closed: () => cell.closings++ };
    },
    failed: (_, cause) => cell.failures.push(cause),
  });
  return cell;
}

/** The server's own list of its routes, which it logs when started with `SKEP_LOG_LEVEL=debug`. */
export function routesOf({ output }) {
  return JSON.parse(output.stderr.split('\n').find((line) => line.includes('"msg":"routes"'))).routes;
}
