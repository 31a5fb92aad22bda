// One machine's life, from a bare Debian 12 to `uninstall`. Each test goes on from where the last one left it.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeEach, expect, onTestFailed, test } from 'vitest';
import { probePort } from '../../src/machine/network.js';
import { REGISTRY } from '../containers/images.js';
import { build } from '../releases/support/releases.js';
import { sandbox } from '../support/cluster.js';
import { needPeer } from '../support/peers.js';
import { NAMES, prepareApp, REGISTRY_RELAY, STOPS_IN_ORDER } from './app.js';
import { CELL_UNIT, SERVER_UNIT } from './first-release-units.js';
import { ADDRESSES, IMAGE, makeGuest, shellOn } from './guest.js';

const DAEMONS = ['skep-server', 'skep-router', 'skep-cell'];
const LIMITS = `${64 * 2 ** 20}\n50000 100000`;

/** `--mode short` leaves out the steps that are marked `thorough`, which take most of the time. */
const IS_SHORT = import.meta.env.MODE === 'short';
const thorough = test.skipIf(IS_SHORT);

const box = sandbox(null);
const [one, two] = ['one', 'two'].map((name) => shellOn(box.folder, name));
let guest, app, archive, next, pids;

beforeEach((context) => {
  const isReady = existsSync(join(IMAGE, 'recipe')) && existsSync(REGISTRY);
  needPeer(context, isReady, 'run .ci/peers/machine.sh and .ci/peers/containers.sh');
  onTestFailed(async () => console.log((await one.attempt('journalctl --lines 200 --no-pager')).stdout));
});

afterAll(async () => {
  await Promise.all([one.hangUp(), two.hangUp()]).catch(() => {});
  await guest?.cutPower();
  app?.close();
  await box.close();
});

const attempt = (...args) => box.skep(args, { env: { PATH: `${guest.sshFolder}:${process.env.PATH}` } });

/** Runs a command on the laptop, and resolves to what it printed. */
async function skep(...args) {
  const { code, stdout, stderr } = await attempt(...args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function page(name, machine = 'one', waitMs = 20_000) {
  const options = { host: ADDRESSES[machine], headers: { host: `${name}.test` }, agent: false };
  const [response] = await once(get({ ...options, signal: AbortSignal.timeout(waitMs) }), 'response');
  return text(response);
}

const serves = (machine) => Promise.all(NAMES.map(async (name) => /^start\n/.test(await page(name, machine))));
const untilServing = (machine) => expect.poll(() => serves(machine)).toEqual([true, true, true]);
const untilBooted = (shell) => expect.poll(() => shell.sh('systemctl is-system-running --wait')).toBe('running');
const workloadPids = () => one.sh(NAMES.map((name) => `pgrep -of '^[^ ]*sh -c .* workload-${name}$'`).join('\n'));
const show = async (property, shell = one) =>
  (await shell.sh(`systemctl show --value -p ${property} ${DAEMONS.join(' ')}`)).split(/\n+/);

async function untilReady() {
  await expect.poll(() => show('StatusText')).toEqual(DAEMONS.map(() => expect.stringMatching(/^ready/)));
}

/** As the kernel applies them to the web container's process. */
async function limitsInForce() {
  const cgroup = `/sys/fs/cgroup$(cut -d: -f3 /proc/${pids.split('\n').at(-1)}/cgroup)`;
  return one.sh(`cd ${cgroup}; case $PWD in */skep-workloads.scope/*) cat memory.max cpu.max; esac`);
}

async function expectUndisturbed(limits = LIMITS) {
  await untilServing();
  expect(await workloadPids()).toBe(pids);
  expect(await limitsInForce()).toBe(limits);
  expect(app.diary).toEqual([]);
}

test('a bare Debian 12 boots', async () => {
  expect(networkInterfaces(), 'use `npm run test:machine`, which makes a network namespace').toEqual({});
  guest = makeGuest(box.folder);
  guest.powerOn();
  archive = (await skep('pack-release', '--out', box.folder)).trim();
  app = await prepareApp(box.folder);
  await untilBooted(one);
  await one.sh(REGISTRY_RELAY);
  expect((await one.attempt('which node runc nft')).stdout).toBe('');
  expect(await one.sh('stat -f -c %T /sys/fs/cgroup')).toBe('cgroup2fs');
});

thorough('setup names the cause of a failure, and can be run again', async () => {
  await one.sh('systemd-run --unit squatter --socket-property ListenStream=0.0.0.0:80 true');
  const failed = await attempt('setup', 'admin@one', '--archive', archive);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining(':80: the port is in use') });
  await one.sh('systemctl stop squatter.socket');
});

test('setup makes a cluster of it', async () => {
  const said = await skep('setup', 'admin@one', '--archive', archive);
  expect(said).toMatch(/80, 443 .*8889 .*skep apply/s);
  expect(JSON.parse(await skep('cells', '--json'))).toMatchObject([
    { id: 'one', address: ADDRESSES.one, status: 'ready' },
  ]);
  expect(await skep('settings', 'get', 'network.isolate')).toBe('true\n');
  expect((await probePort(ADDRESSES.one, 443)).answer).toBe('open');
  expect(await one.sh('cd /etc/systemd/system; systemd-analyze verify --man=no skep-*.service 2>&1')).toBe('');
  expect(await show('User')).toEqual(['skep-server', 'skep-router']);
});

test('an app runs, and a container sees its own limits', async () => {
  await skep('apply');
  await untilServing();
  pids = await workloadPids();
  expect(await limitsInForce()).toBe(LIMITS);
  const seen = await skep('exec', 'shop/web', '--', 'cat', '/sys/fs/cgroup/memory.max', '/sys/fs/cgroup/cpu.max');
  expect(seen.trim()).toBe(LIMITS);
  expect(await one.sh('skep status')).toContain('shop');
});

test('the daemons tune their allocator, and leave that of the workloads alone', async () => {
  const variablesOf = (pid) => one.sh(`grep -zo '^MALLOC_.*' /proc/${pid}/environ | xargs -0`);
  for (const pid of await show('MainPID')) expect(await variablesOf(pid)).toBe('MALLOC_MMAP_THRESHOLD_=131072');
  for (const pid of pids.split('\n')) expect(await variablesOf(pid)).toBe('');
});

thorough('setting it up again restarts nothing', async () => {
  const before = await show('MainPID');
  await skep('setup', 'admin@one', '--archive', archive);
  expect(await show('MainPID')).toEqual(before);
  expect(
    JSON.parse(await skep('context', 'list', '--json'))
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['local', 'one']);
});

async function expectBackUnnoticedAfter(script) {
  const before = await show('MainPID');
  await one.sh(script);
  await expect
    .poll(async () => (await show('MainPID')).filter((pid) => pid === '0' || before.includes(pid)))
    .toEqual([]);
  await untilReady();
  await expectUndisturbed();
}

test('after a restart, each daemon is back and no workload has noticed', () =>
  expectBackUnnoticedAfter(`systemctl restart 'skep-*.service'`));

test('so too after a kill', () => expectBackUnnoticedAfter(`systemctl kill --signal KILL ${DAEMONS.join(' ')}`));

thorough('so too after a hang', () =>
  expectBackUnnoticedAfter(`systemctl kill --kill-who main --signal STOP ${DAEMONS.join(' ')}`),
);

test('a router refuses no connection while it restarts', async () => {
  let isDone = false;
  const restarting = one.sh('systemctl restart skep-router').finally(() => (isDone = true));
  const answers = new Set();
  while (!isDone) answers.add(await page('web', 'one', 200_000).catch(String));
  await restarting;
  expect([...answers]).toEqual(['start\n']);
});

thorough('needrestart, after a library has been replaced, stops no workload', async () => {
  const before = await show('MainPID');
  await one.sh(`cd /lib/x86_64-linux-gnu; cp -p libc.so.6 libc.new; mv libc.new libc.so.6
    echo '$nrconf{override_rc}{qr(^(?!skep))} = 0;' >/etc/needrestart/conf.d/only-skep.conf
    needrestart -l -r a`);
  expect((await show('MainPID')).filter((pid) => before.includes(pid))).toEqual([]);
  await untilReady();
  await expectUndisturbed();
});

test('after reloads of systemd and the firewall, routes work and mapped ports admit no stranger', async () => {
  await one.sh('systemctl daemon-reload; systemctl daemon-reexec; systemctl restart nftables');
  await expectUndisturbed();
  await expect.poll(() => one.sh('nft list tables')).toContain('-members');
  const ports = await one.sh(`grep -ho '"hostPort":[0-9]*' /var/lib/skep-cell/containers/* | cut -d: -f2 | sort -u`);
  const probes = await Promise.all(ports.split('\n').map((port) => probePort(ADDRESSES.one, Number(port))));
  expect(probes.map(({ answer }) => answer)).toEqual(['none', 'none', 'none']);
});

thorough('a second machine joins, and its router reaches the first', async () => {
  await one.sh(`mount /dev/vdb /mnt; echo two >/mnt/etc/hostname; : >/mnt/etc/machine-id
    systemd-run --unit two -p Delegate=yes -p KillMode=mixed systemd-nspawn --keep-unit --register=no --boot -D /mnt --network-interface eth1`);
  await untilBooted(two);
  expect(await skep('setup', 'root@two', '--archive', archive)).toContain('has joined the cluster one');
  expect(JSON.parse(await skep('cells', '--json'))[1]).toMatchObject({
    id: 'two',
    address: ADDRESSES.two,
    status: 'ready',
  });
  await untilServing('two');
  // The kernel's own WireGuard, which the router there then uses.
  for (const shell of [one, two]) await expect.poll(() => shell.sh('ip route')).toMatch(/\/24 dev skepw/);
  expect(await two.sh('ip -details link show type wireguard')).toContain('skepw');
  expect(await skep('exec', 'shop/web', '--', 'busybox', 'wget', '-qO-', 'http://db:8080')).toBe('start\n');
  await untilServing('two');
  const leaks = `grep -rs 'skep[1]\\.' /etc/skep /run/skep /proc/[0-9]*/cmdline; journalctl | grep 'skep[1]\\.'`;
  expect([(await one.attempt(leaks)).stdout, (await two.attempt(leaks)).stdout]).toEqual(['', '']);
});

thorough('doctor passes on each machine and the laptop, and gives the fix for a firewall', async () => {
  const [first, second] = await Promise.all([one.sh('skep doctor'), two.sh('skep doctor'), skep('doctor')]);
  for (const said of [first, second]) expect(said).toMatch(/^ok +network +1 other machine/m);
  await one.sh(`nft 'table inet wall { chain onward { type filter hook forward priority 0; policy drop; }; }'`);
  const { code, stdout } = await one.attempt('skep doctor');
  await one.sh('nft delete table inet wall');
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/FAILED +firewall .*\n +to fix: add `iifname "skep\*" accept`/),
  ]);
});

/** The same program under another id. Its daemons first run /etc/break-ROLE, if there is one. */
function nextRelease() {
  const folder = join(box.folder, 'next');
  mkdirSync(folder);
  execFileSync('tar', ['-xzf', archive, '--strip-components=1', '-C', folder]);
  const edit = (name, from, to) =>
    writeFileSync(join(folder, name), readFileSync(join(folder, name), 'utf8').replace(from, to));
  edit('package.json', /"id": ".*"/, '"id": "next"');
  edit('bin/skep', '\n', '\n[ ! -e "/etc/break-$1" ] || . "/etc/break-$1"\n');
  execFileSync('tar', ['-c', '-I', 'gzip -1', '-f', `${folder}.tar.gz`, '-C', box.folder, 'next']);
  return `${folder}.tar.gz`;
}

const releasesOn = async (shell) => {
  const programs = (await show('MainPID', shell)).filter((pid) => pid !== '0').map((pid) => `/proc/${pid}/exe`);
  return [...new Set((await shell.sh(`readlink ${programs.join(' ')}`)).match(/(?<=releases\/)[^/]+/g))];
};

thorough('an upgrade stops at a failure with that machine working', async () => {
  const [first] = await releasesOn(one);
  next = nextRelease();
  await one.sh(`echo 'echo it is broken >&2; exit 1' >/etc/break-router`);
  const failed = await attempt('upgrade', '--archive', next);
  expect(failed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/it is broken.*runs again.*left root@two alone/s),
  });
  await untilReady();
  expect([await releasesOn(one), await releasesOn(two)]).toEqual([['next', first], [first]]);
  await expectUndisturbed();
  await one.sh('rm /etc/break-router');
});

test('an upgrade backs up, takes the server first, and restarts no workload', async () => {
  next ??= nextRelease();
  const said = await skep('upgrade', '--archive', next);
  expect(said).toMatch(IS_SHORT ? /Saved .*Upgrading admin@one/s : /Saved .*Upgrading admin@one.*Upgrading root@two/s);
  for (const shell of IS_SHORT ? [one] : [one, two]) expect(await releasesOn(shell)).toEqual(['next']);
  expect(readdirSync(join(box.env.XDG_STATE_HOME, 'skep/backups'))).toHaveLength(IS_SHORT ? 1 : 2);
  await expectUndisturbed();
});

thorough("the guide's way back to the previous release restarts no workload", async () => {
  const backups = join(box.env.XDG_STATE_HOME, 'skep/backups');
  const backup = readdirSync(backups).sort().at(-1);
  await one.send(backups, [backup], '/root');
  const [old] = (await one.sh('ls /opt/skep/releases')).split('\n').filter((name) => name !== 'next');
  await one.sh(`old=/opt/skep/releases/${old}; mv ~/${backup} ~/before-upgrade.backup
    systemctl stop skep-server
    mkdir -m 700 ~/newer-store
    mv /var/lib/skep-server/skep.db* ~/newer-store/
    "$old/bin/skep" restore ~/before-upgrade.backup --data-dir /var/lib/skep-server`);
  for (const shell of [one, two]) await shell.sh(`/opt/skep/releases/${old}/bin/skep install`);
  for (const shell of [one, two]) expect(await releasesOn(shell)).toEqual([old]);
  expect(await skep('status')).toContain('The cluster is held');
  await skep('resume', '--yes');
  await expectUndisturbed();
});

thorough('doctor names a machine that is gone', async () => {
  await one.sh('systemctl stop two; umount /mnt');
  expect(await attempt('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('skep machines remove two'),
  });
  await skep('cells', 'remove', 'two', '--yes');
});

async function expectBackAfter(bootId, starts) {
  await expect.poll(() => one.sh('cat /proc/sys/kernel/random/boot_id')).not.toBe(bootId);
  await untilBooted(one);
  await untilServing();
  expect(await page('db')).toBe('start\n'.repeat(starts));
  pids = await workloadPids();
  expect(await limitsInForce()).toBe(LIMITS);
}

test('a reboot lets each service finish its clean-up, in order, and does not stall', async () => {
  const bootId = await one.sh(
    'cat /proc/sys/kernel/random/boot_id; systemd-run --quiet --on-active=1 systemctl reboot',
  );
  await expectBackAfter(bootId, 2);
  expect(app.diary.splice(0)).toEqual(STOPS_IN_ORDER);
  expect(await one.sh('journalctl --boot -1 --identifier systemd')).not.toMatch(
    /stop\S* timed out|skep-workloads.scope: Killing/i,
  );
  expect(readFileSync(join(box.folder, 'console'), 'utf8')).not.toContain('Waiting for process');
});

test('everything is back after a power cut', async () => {
  const bootId = await one.sh('cat /proc/sys/kernel/random/boot_id');
  await guest.cutPower();
  await one.hangUp();
  guest.powerOn();
  await expectBackAfter(bootId, 3);
});

const BACKUP_PASSWORD = 'kept elsewhere';

test('a volume and the store are backed up to a folder', async () => {
  await skep('settings', 'set', 'backup.password', BACKUP_PASSWORD);
  await skep('settings', 'set', 'backup.repository', '/srv/backups');
  // Under emulation, making the repository may take longer than a command waits.
  await expect.poll(async () => (await attempt('volume', 'snapshots', 'shop/db')).code).toBe(0);
  expect(await skep('volume', 'backup', 'shop/db')).toContain('It was paused for');
  await skep('backup');
  writeFileSync(join(box.folder, 'skep.key'), await one.sh('cat /var/lib/skep-server/encryption.key'));
  await expectUndisturbed();
});

const TRACES = `ls -d /opt/skep /usr/local/bin/skep /etc/systemd/system/skep-* /etc/systemd/system/*/skep-* 2>/dev/null
  systemctl list-units --all --no-legend 'skep*'; nft list tables | grep skep; ip -o link | grep skep
  pgrep -af '[s]kep|[w]orkload-'`;

test('uninstall stops the workloads with care and keeps the data, which --purge then deletes', async () => {
  await one.sh('cp -a /opt/skep/current/. /srv/skep; skep uninstall');
  expect(app.diary.splice(0)).toEqual(STOPS_IN_ORDER);
  expect((await one.attempt(`set +e; ${TRACES}`)).stdout).toBe('');
  expect(await one.sh('cat /var/lib/skep-cell/volumes/*/data/index.html')).toBe('start\nstart\nstart');

  await one.sh('/srv/skep/bin/skep uninstall --purge');
  expect((await one.attempt('set +e; ls -d /var/lib/skep* /etc/skep; grep skep /etc/passwd /etc/group')).stdout).toBe(
    '',
  );
});

test('setup --restore brings the cluster and its data back, on a machine of the same name', async () => {
  const recovery = ['--restore', '--repository', '/srv/backups', '--encryption-key-file', 'skep.key'];
  box.env.RESTIC_PASSWORD = BACKUP_PASSWORD;
  expect(await skep('setup', 'admin@one', '--archive', archive, ...recovery)).toContain('It is on hold');
  await skep('resume', '--yes');
  expect(await skep('volume', 'restore', 'shop/db', '--yes')).toContain('Restored shop/db on one');
  await untilServing();
  expect(await page('db')).toBe('start\n'.repeat(4));
  await one.sh('skep uninstall --purge');
  app.diary.splice(0);
});

thorough("the first release's cluster runs under the units of its docs", async () => {
  const { root } = await build('5446f6a');
  await one.send(root, ['dist/cli', 'package.json'], '/srv/old');
  await one.sh(`ln -s /srv/skep/node_modules /srv/old/; ln -s /srv/skep/bin/node /usr/local/bin/
    ln -s /srv/old/dist/cli/skep.js /usr/local/bin/skep; cd /etc/systemd/system
    echo '${SERVER_UNIT}' >skep-server.service; echo '${CELL_UNIT}' >skep-cell.service; systemctl enable --now skep-server`);
  await expect.poll(() => one.sh('test -s /var/lib/skep-server/admin.json && echo ready')).toBe('ready');
  writeFileSync(join(box.folder, 'old.json'), await one.sh('cat /var/lib/skep-server/admin.json'));
  const server = `https://${ADDRESSES.one}:8889`;
  await skep('context', 'add', 'old', '--credentials', 'old.json', '--server', server, '--use');
  const { token } = JSON.parse(await skep('token', 'create', '--json'));
  await one.sh(`printf 'SKEP_SERVER=${server}\\nSKEP_JOIN_TOKEN=${token}\\nSKEP_ADDRESS=${ADDRESSES.one}\\n' >/etc/skep-cell.env
    systemctl enable --now skep-cell`);
  await expect.poll(() => skep('cells')).toContain('ready');
  const program = join(root, 'dist/cli/skep.js');
  const applied = await box.skep(['apply', 'first-release.json', '--credentials', 'old.json', '--server', server], {
    program,
  });
  expect(applied.code, applied.stdout + applied.stderr).toBe(0);
  pids = await workloadPids();
});

thorough(
  'a new server that migrates the store and then fails gives way to the old one, with the old store',
  async () => {
    await one.sh(`echo 'export SKEP_LISTEN=${ADDRESSES.two}:8889' >/etc/break-server`);
    expect(await attempt('upgrade', 'root@one', '--archive', next)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/no such address.*store is as it was.*runs again/s),
    });
    await one.sh('rm /etc/break-server');
    await expect.poll(() => skep('cells')).toContain('ready');
    expect(await skep('status')).not.toContain('The cluster is held');
    expect(await one.sh('xargs -0 </proc/$(systemctl show --value -p MainPID skep-server)/cmdline')).toMatch(/^node /);
  },
);

thorough('an upgrade takes over from those units with their work running, and the cell can then restart', async () => {
  await skep('upgrade', 'root@one', '--archive', next);
  await one.sh('skep install router; systemctl restart skep-cell');
  await untilReady();
  await expectUndisturbed(`${64 * 2 ** 20}\nmax 100000`);
  expect(await skep('exec', 'shop/db', '--', 'cat', '/data/index.html')).toBe('start\n');
});

thorough('settings with which a daemon cannot start are set aside', async () => {
  const { code, stderr } = await one.attempt('echo SKEP_LISTEN=eighty >>/etc/skep/router.env; skep install');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/HOST:PORT.*router\.env\.rejected.*runs again/s)]);
  await untilServing();
});

thorough('--purge leaves nothing of those units either', async () => {
  await one.sh('skep uninstall --purge');
  expect(app.diary.toSorted()).toEqual(STOPS_IN_ORDER.toSorted());
  expect((await one.attempt(`set +e; ${TRACES}; ls -d /var/lib/skep* /var/lib/private/skep*`)).stdout).toBe('');
});
