// Pebble, the ACME CA for tests, with a DNS server of its own that resolves every name to loopback.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { edgePeer, startIn, untilListening } from './peers.js';
import { freePort, request, serve } from './support.js';

/** What the CA finds at "port 80": each connection goes to the next of `ports`, and waits while `isHeld`. */
async function frontDoor() {
  const door = { ports: [], asked: [], isHeld: false, held: [] };
  const pass = (socket) => {
    const port = door.ports[door.asked.length % door.ports.length];
    door.asked.push(port);
    if (!port) return socket.resetAndDestroy();
    socket.pipe(net.connect(port, '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);
  };
  door.port = await serve(net.createServer((socket) => (door.isHeld ? door.held.push(socket) : pass(socket))));
  door.release = () => ((door.isHeld = false), door.held.splice(0).forEach(pass));
  return door;
}

export async function startPebble(context, box, settings) {
  const [pebble, resolver] = ['pebble', 'pebble-challtestsrv'].map((name) => edgePeer(context, name));
  const [api, management, dns, dnsManagement] = [
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
  ];
  const [key, certificate] = ['pebble.key', 'pebble.crt'].map((name) => join(box.folder, name));
  const request509 = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pebble -addext subjectAltName=IP:127.0.0.1`;
  execFileSync('openssl', [...request509.split(' '), '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  const door = settings?.httpPort ? undefined : await frontDoor();
  const addresses = { listenAddress: `127.0.0.1:${api}`, managementListenAddress: `127.0.0.1:${management}` };
  const config = { ...addresses, certificate, privateKey: key, httpPort: door?.port, tlsPort: 1, ...settings };
  writeFileSync(join(box.folder, 'pebble.json'), JSON.stringify({ pebble: config }));

  const off = ['-http01', '-https01', '-tlsalpn01', '-defaultIPv6'].flatMap((flag) => [flag, '']);
  startIn(box, resolver, [...off, '-dns01', `127.0.0.1:${dns}`, '-management', `127.0.0.1:${dnsManagement}`]);
  const flags = ['-config', 'pebble.json', '-strict', '-dnsserver', `127.0.0.1:${dns}`];
  const started = startIn(box, pebble, flags, { PEBBLE_VA_NOSLEEP: '1', PEBBLE_AUTHZREUSE: '0' });
  await Promise.all([api, management, dnsManagement].map(untilListening));
  Object.assign(box.env, { NODE_EXTRA_CA_CERTS: certificate, no_proxy: '*' });

  const root = await request(management, { client: https, path: '/roots/0', rejectUnauthorized: false });
  const count = (pattern) => started.output.match(pattern)?.length ?? 0;
  return {
    directory: `https://127.0.0.1:${api}/dir`,
    root: root.text,
    door,
    orders: () => count(/Added order/g),
    issued: () => count(/Issued certificate/g),
    breakDns: (host) =>
      request(dnsManagement, { method: 'POST', path: '/set-servfail', body: JSON.stringify({ host }) }),
  };
}
