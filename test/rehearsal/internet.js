// All that the shop's machines can reach: a switch, and on it a registry, npm's packages, a CA, S3 and a chat.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { startRegistry } from '../containers/images.js';
import { edgePeer, startIn, untilListening } from '../router/peers.js';
import { request } from '../router/support.js';
import { startS3 } from '../volumes/storage.js';
import { pushImages, servePackages } from './images.js';
import { log } from './log.js';

const ADDRESS = '192.0.2.100';
const SERVICES = ['registry', 'acme', 's3', 'chat'].map((name) => `${name}.example.com`);
const MACHINES = ['a', 'b', 'c', 'd', 'e', 'f'];
export const SHOP = 'shop.example.com';

export const addressOf = (machine) => `192.0.2.${MACHINES.indexOf(machine) + 1}`;

async function listen(server, port) {
  await once(server.listen(port, ADDRESS), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
}

const passTo = (host) => (incoming, response) => {
  const { method, headers, url } = incoming;
  const onward = http.request(`http://${host}${url}`, { method, headers, agent: false }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(onward.on('error', () => response.destroy()));
};

/** One certificate for all the services, which the machines trust as they would a public CA's. */
function makeCertificate(folder) {
  const [key, certificate] = ['internet.key', 'internet.crt'].map((name) => join(folder, name));
  const names = SERVICES.map((name) => `DNS:${name}`).join();
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=internet -addext subjectAltName=${names}`;
  execFileSync('openssl', [...flags.split(' '), '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  return { key, certificate };
}

/** Pebble checks the shop's name on port 80, at the address that /etc/hosts gives. Resolves to its root certificate. */
async function startPebble(context, box, { key, certificate }) {
  const addresses = { listenAddress: `${ADDRESS}:14000`, managementListenAddress: '127.0.0.1:15000' };
  const pebble = { ...addresses, certificate, privateKey: key, httpPort: 80, tlsPort: 443 };
  writeFileSync(join(box.folder, 'pebble.json'), JSON.stringify({ pebble }));
  startIn(box, edgePeer(context, 'pebble'), ['-config', 'pebble.json', '-strict'], { PEBBLE_VA_NOSLEEP: '1' });
  await untilListening(15000);
  return (await request(15000, { client: https, path: '/roots/0', rejectUnauthorized: false })).text;
}

/** It changes the network and /etc/hosts, so it needs the namespaces of `isolated`. */
export async function startInternet(context, box) {
  execFileSync('sh', ['-ec', `ip link add lan type bridge; ip address add ${ADDRESS}/24 dev lan; ip link set lan up`]);
  const hostsFile = join(box.folder, 'hosts');
  const machines = MACHINES.map((name) => `${addressOf(name)} ${name}.example.com\n`).join('');
  // The CA is led to a router that is not on the server's machine.
  const hosts = `127.0.0.1 localhost\n${ADDRESS} ${SERVICES.join(' ')}\n${machines}${addressOf('c')} ${SHOP}\n`;
  writeFileSync(hostsFile, hosts);
  execFileSync('mount', ['--bind', hostsFile, '/etc/hosts']);
  onTestFinished(() => spawnSync('umount', ['/etc/hosts']));

  const tls = makeCertificate(box.folder);
  const [registry, s3, shopRoot] = await Promise.all([
    startRegistry(join(box.folder, 'registry')),
    startS3(box),
    startPebble(context, box, tls),
  ]);
  onTestFinished(registry.stop);
  const alerts = [];
  const sites = {
    'registry.example.com': passTo(registry.host),
    's3.example.com': passTo(new URL(s3.location.replace('s3:', '')).host),
    'chat.example.com': async (incoming, response) => {
      alerts.push(JSON.parse(await text(incoming)));
      log(`In the chat: ${alerts.at(-1).text}`);
      response.end();
    },
  };
  const identity = { key: readFileSync(tls.key), cert: readFileSync(tls.certificate) };
  await listen(
    https.createServer(identity, (incoming, response) => sites[incoming.headers.host](incoming, response)),
    443,
  );
  await listen(http.createServer(servePackages), 4873);
  await pushImages(registry, box.scratch('images'), `http://${ADDRESS}:4873/`);

  return {
    address: ADDRESS,
    hosts,
    certificate: tls.certificate,
    /** In place of Docker Hub and Let's Encrypt. */
    defaults: {
      SKEP_DEFAULT_REGISTRY: 'registry.example.com',
      SKEP_DEFAULT_ACME_DIRECTORY: 'https://acme.example.com:14000/dir',
    },
    s3Keys: s3.env,
    shopRoot,
    /** The shop's DNS records, as its customers see them. */
    shopAddresses: new Set(),
    alerts,
  };
}
