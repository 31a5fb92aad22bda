// The app that the guest runs: a routed container, a plain process, and a container with a volume.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { imageOf, layerOf, makeRoot, startRegistry } from '../containers/images.js';
import { ADDRESSES } from './guest.js';

const [REGISTRY_PORT, DIARY_PORT] = [5000, 5001];

// Its clean-up takes a while, prints, and needs the network, as a real one does.
const SERVICE = `
  say() { echo "$NAME $1" | busybox nc ${ADDRESSES.laptop} ${DIARY_PORT}; }
  mkdir -p "$DATA"; echo start >>"$DATA/index.html"; busybox sync "$DATA/index.html" "$DATA"
  busybox httpd -f -p $PORT -h "$DATA" &
  trap 'say stopping; kill $!; echo cleaning up; sleep 2; echo cleaned up; say done; exit' $SIGNAL
  wait`;

function service(name, signal, data, more) {
  const env = { NAME: name, SIGNAL: signal, DATA: data };
  const patient = { stop: { signal: `SIG${signal}`, timeout: '2m' }, health: { start_timeout: '5m', timeout: '30s' } };
  return { command: ['sh', '-c', SERVICE, `workload-${name}`], env, port: 8080, ...patient, ...more };
}

const image = `127.0.0.1:${REGISTRY_PORT}/busybox:1`;
const MANIFEST = {
  app: 'shop',
  services: {
    db: service('db', 'INT', '/data', { image, volumes: { data: '/data' }, routes: ['db.test'] }),
    worker: service('worker', 'USR1', 'www', { after: ['db'], routes: ['worker.test'] }),
    web: service('web', 'QUIT', '/tmp/www', {
      image,
      after: ['worker'],
      routes: ['web.test'],
      memory: '64MB',
      cpus: 0.5,
    }),
  },
};

export const NAMES = Object.keys(MANIFEST.services);
export const STOPS_IN_ORDER = NAMES.toReversed().flatMap((name) => [`${name} stopping`, `${name} done`]);

/** A cell speaks plain HTTP only to a registry on its own loopback. */
export const REGISTRY_RELAY = `cd /etc/systemd/system
  printf '[Socket]\\nListenStream=127.0.0.1:${REGISTRY_PORT}\\n[Install]\\nWantedBy=sockets.target\\n' >registry.socket
  printf '[Service]\\nExecStart=/lib/systemd/systemd-socket-proxyd ${ADDRESSES.laptop}:${REGISTRY_PORT}\\n' >registry.service
  systemctl enable --now registry.socket`;

/** Writes its skep.yaml into the folder, and serves its image. `diary` gets what its services say as they stop. */
export async function prepareApp(folder) {
  writeFileSync(join(folder, 'skep.yaml'), JSON.stringify(MANIFEST));
  const withoutCpus = (key, value) => (key === 'cpus' ? undefined : value);
  writeFileSync(join(folder, 'first-release.json'), JSON.stringify(MANIFEST, withoutCpus));
  const registry = await startRegistry(join(folder, 'registry'), {
    http: { addr: `${ADDRESSES.laptop}:${REGISTRY_PORT}` },
  });
  await registry.push('busybox', '1', imageOf([layerOf(makeRoot(join(folder, 'root')))]));
  const diary = [];
  const listener = createServer(async (socket) => diary.push((await text(socket).catch(String)).trim()));
  await once(listener.listen(DIARY_PORT, ADDRESSES.laptop), 'listening');
  return { diary, close: () => (registry.stop(), listener.close()) };
}
