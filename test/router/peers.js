// The programs that .ci/peers/edge.sh installs.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { until } from '../../bench/support/measure.js';
import { findOnPath, needPeer, PEERS_FOLDER } from '../support/peers.js';
import { freePort } from './support.js';

export function edgePeer(context, name) {
  const unpacked = ['bin', 'sbin'].map((folder) => join(PEERS_FOLDER, 'edge/usr', folder, name)).find(existsSync);
  const path = unpacked ?? findOnPath(name);
  needPeer(context, path, 'bash .ci/peers/edge.sh');
  return path;
}

export async function outputOf(context, name, args) {
  return (await promisify(execFile)(edgePeer(context, name), args)).stdout;
}

export async function untilListening(port) {
  const connects = async () => {
    const socket = net.connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy() && true,
      () => false,
    );
  };
  await until(connects, { everyMs: 25, limitMs: 30_000 });
  return port;
}

/** It works in the sandbox's folder, and so is stopped with the sandbox. */
export function startIn(box, program, args, env) {
  const child = spawn(program, args, { cwd: box.folder, env: { ...process.env, ...env } });
  const started = { child, output: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (started.output += data));
  return started;
}

/** `server` is the rest of its one server block. Gives the port. */
export async function startNginx(context, box, server) {
  const port = await freePort();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path tmp;`);
  writeFileSync(
    join(box.folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log off; log_format uri $request_uri; ${temporary.join(' ')}
            server { listen 127.0.0.1:${port}; ${server} } }`,
  );
  startIn(box, edgePeer(context, 'nginx'), ['-p', box.folder, '-e', 'stderr', '-c', 'nginx.conf']);
  return untilListening(port);
}
