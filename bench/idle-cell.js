// What a cell costs while its 100 containers do nothing but answer its health checks. It needs what `containers` needs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUSYBOX, imageOf, layerOf, makeRoot, startRegistry } from '../test/containers/images.js';
import { sandbox } from '../test/support/cluster.js';
import { apiOf } from './support/api.js';
import { isolate, startedPids } from './support/isolated.js';
import { pssMib, report, totalCpuMs, until } from './support/measure.js';

const CONTAINERS = 100;
/** The second is a whole number of rounds of all that a cell does now and then. */
const [SETTLE_MS, WATCH_MS] = [15_000, 30_000];

await isolate({ withCgroups: true });
const box = sandbox(null);
const registry = await startRegistry(join(box.folder, 'registry'));

function isWorkload(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('httpd\0');
  } catch {
    return false;
  }
}

try {
  await registry.push('busybox', 'latest', imageOf([layerOf(makeRoot(join(box.folder, 'root')))]));
  const server = await box.server();
  const others = startedPids();
  const cell = await box.cell(server, 'cell', '--busybox', BUSYBOX);
  const api = apiOf(server);
  /** The cell and all that it keeps beside the workloads: shims, relays, runc and each container's init. */
  const own = () => startedPids().filter((pid) => !others.includes(pid) && !isWorkload(pid));

  async function watch(label) {
    await sleep(SETTLE_MS);
    const before = totalCpuMs(own());
    await sleep(WATCH_MS);
    report(`${label}: CPU`, ((totalCpuMs(own()) - before) / WATCH_MS) * 100, '% of a core');
    report(`${label}: memory (PSS)`, pssMib(own()), 'MiB', `${pssMib([cell.pid]).toFixed(0)} MiB of it the daemon's`);
  }

  await watch('an empty cell');
  const web = { image: `${registry.host}/busybox`, command: 'exec busybox httpd -f', port: 80, memory: '16MB' };
  const services = { web: { ...web, instances: CONTAINERS } };
  await api.json('POST', '/apps', { manifest: JSON.stringify({ app: 'idle', services }) });
  await until(async () => (await api.json('GET', '/apps/idle')).services[0].healthy === CONTAINERS, { everyMs: 500 });
  await watch(`${CONTAINERS} containers`);
} finally {
  registry.stop();
  await box.close();
}
