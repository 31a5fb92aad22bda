// From submitting an app with a cached image to its process running, beside a bare `runc run`. It needs root and
// .ci/peers/containers.sh, and runs in namespaces of its own. A process counts as running once it has written a file.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUSYBOX, imageOf, layerOf, makeRoot, startRegistry } from '../test/containers/images.js';
import { sandbox } from '../test/support/cluster.js';
import { apiOf } from './support/api.js';
import { isolate } from './support/isolated.js';
import { median, report, timed, until } from './support/measure.js';

const [REPEATS, INSTANCES] = [15, 50];

await isolate({ withCgroups: true });
const box = sandbox(null);
const root = makeRoot(join(box.folder, 'root'));
const registry = await startRegistry(join(box.folder, 'registry'));
let dev;

function bareRunc() {
  const cwd = join(box.folder, 'bundle');
  const runc = (...args) => execFileSync('runc', ['--root', join(cwd, 'state'), ...args], { cwd, stdio: 'ignore' });
  mkdirSync(cwd);
  runc('spec');
  const config = JSON.parse(readFileSync(join(cwd, 'config.json')));
  Object.assign(config.process, { terminal: false, args: ['sleep', '600'] });
  Object.assign(config.root, { path: root });
  Object.assign(config.linux, { cgroupsPath: `skep-bare-${randomUUID()}` });
  writeFileSync(join(cwd, 'config.json'), JSON.stringify(config));
  return async () => {
    const runMs = await timed(() => runc('run', '--detach', 'bare'));
    const execMs = await timed(() => runc('exec', '--detach', 'bare', 'sleep', '600'));
    runc('delete', '--force', 'bare');
    return { runMs, execMs };
  };
}

try {
  await registry.push('busybox', 'latest', imageOf([layerOf(root)]));
  dev = await box.dev('--busybox', BUSYBOX);
  const api = apiOf(dev);
  const sandboxes = join(dev.dataDir, 'cell/sandboxes');
  const keys = () => (existsSync(sandboxes) ? readdirSync(sandboxes) : []);
  const hasRun = (key) => {
    const pidFile = join(sandboxes, key, 'init.pid');
    return existsSync(pidFile) && existsSync(`/proc/${readFileSync(pidFile, 'utf8')}/root/tmp/running`);
  };

  let apps = 0;
  async function start(more) {
    const app = `app-${++apps}`;
    const web = {
      image: `${registry.host}/busybox`,
      command: ': >/tmp/running; exec sleep 600',
      memory: '16MB',
      ...more,
    };
    const submit = () => api.json('POST', '/apps', { manifest: JSON.stringify({ app, services: { web } }) });
    const ms = await timed(() =>
      Promise.all([
        submit(),
        until(() => keys().filter(hasRun).length === (web.instances ?? 1), { everyMs: web.instances ? 20 : 2 }),
      ]),
    );
    await api.json('DELETE', `/apps/${app}`);
    await until(() => keys().length === 0, { everyMs: 20 });
    await sleep(200);
    return ms;
  }

  report('first container, with its pull', await start(), 'ms');
  const bare = bareRunc();
  const times = { bare: [], both: [], plain: [], limited: [] };
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const { runMs, execMs } = await bare();
    times.bare.push(runMs);
    times.both.push(runMs + execMs);
    times.plain.push(await start({ port: 80 }));
    times.limited.push(await start({ port: 80, disk: '1GB' }));
  }
  const ratio = (values) => `${(median(values) / median(times.bare)).toFixed(1)} times runc`;
  report('bare runc run', median(times.bare), 'ms');
  report('the same and a runc exec, as skep needs', median(times.both), 'ms', ratio(times.both));
  report('submit to process running', median(times.plain), 'ms', ratio(times.plain));
  report('the same with a disk limit', median(times.limited), 'ms', ratio(times.limited));
  report(`${INSTANCES} containers running`, await start({ instances: INSTANCES }), 'ms');
} finally {
  await dev?.stop();
  registry.stop();
  await box.close();
}
