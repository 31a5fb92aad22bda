import { createSocket } from 'node:dgram';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openDataFolder } from '../../src/cell/data-folder.js';
import { HostPorts } from '../../src/cell/runtime/host-ports.js';
import { lazyOciRuntime } from '../../src/cell/runtime/oci/lazy-runtime.js';
import { findTools } from '../../src/cell/runtime/oci/tools.js';
import { systemClock as clock } from '../../src/platform/clock.js';
import { runtimeContract } from '../cell/runtime-contract.js';
import {
  attempt,
  codependent,
  download,
  parallel,
  recordingLogger,
  run,
  serial,
  sh,
  timeout,
} from '../cell/support.js';
import { tgzOf } from '../support/archives.js';
import { sandbox } from '../support/cluster.js';
import { BUSYBOX } from './images.js';
import { isolated } from './isolated.js';
import { containerCell, EVERYWHERE, leftovers, rootFs, sharedFolder, system } from './support.js';

function contract(root) {
  runtimeContract(() => {
    const box = sandbox();
    const dataFolder = openDataFolder(join(box.folder, 'cell'));
    const ports = new HostPorts('127.0.0.1');
    const tools = findTools({ busybox: BUSYBOX });
    const options = { dataFolder, ports, clock, tools, address: '127.0.0.1', logger: recordingLogger() };
    let runtime;
    onTestFinished(async () => {
      await runtime.remove('one');
      for (const part of [runtime, ports]) part.close();
      dataFolder.unlock();
    });
    const open = () => (runtime = lazyOciRuntime({ ...options, stacks: { busybox: root }, runAs: 'nobody' }));
    return { rootFs, scratch: box.scratch(), open };
  });
}

function isolation(root) {
  test('a cell touches nothing before its first container, and leaves nothing after its last', async () => {
    const { task, dataFolder } = await containerCell(root);
    expect([existsSync(join(dataFolder, 'sandboxes')), leftovers()]).toEqual([false, []]);
    expect(await task('echo hello >/dev/stdout', { diskMb: 8 })).toMatchObject({ failed: false, stdout: 'hello\n' });
    await expect.poll(() => leftovers(dataFolder)).toEqual([]);
  });

  test('a container leaves no cgroup in any tree', async () => {
    const { task } = await containerCell(root);
    const name = (await task('hostname')).stdout.trim();
    expect(name).toMatch(/^skep\w+$/);
    // Other tests' groups come and go during the search.
    const found = () => system('sh', '-c', 'find /sys/fs/cgroup -name "$0" 2>/dev/null; true', name);
    await expect.poll(found).toBe('');
  });

  test('a container sees no file or process of the machine, and is confined', async () => {
    const { task, dataFolder } = await containerCell(root);
    const { stdout } =
      await task(`ls -d ${dataFolder} /usr 2>/dev/null; (sleep 0 &); sleep 0.2; ps -o comm >/tmp/ps; cat /tmp/ps
      tr -s ' ' </proc/self/uid_map; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status
      kill 1; kill -9 1; unshare -U true || echo no-unshare; mount -t tmpfs x /tmp || echo no-mount; touch /dev/busybox || echo kept`);
    expect(stdout.split(/\s+/).join(' ')).toBe(
      'COMMAND busybox sh ps 0 1879048192 16777216 CapEff: 00000000000405fb NoNewPrivs: 1 Seccomp: 2 no-unshare no-mount kept ',
    );
  });

  test('privileged work runs only where the operator allows it', async () => {
    const { task, restart } = await containerCell(root);
    const script = 'mount -t tmpfs x /tmp && stat -c %u /bin/busybox && tr -s " " </proc/self/uid_map';
    const refused = await task(script, { privileged: true });
    expect(refused).toMatchObject({ retryable: false, reason: expect.stringContaining('--allow-privileged') });
    await restart({ allowPrivileged: true });
    expect((await task(script, { privileged: true })).all).toContain('0\n 0 0 4294967295\n');
  });

  test('after a reboot, what ran is reported as ended and is cleared', async () => {
    const { server, dataFolder, restart } = await containerCell(root);
    server.startInstance('i', { rootFs, ports: [80], diskMb: 8, action: sh('exec sleep 600') });
    await server.running('i');
    const [record] = readdirSync(join(dataFolder, 'containers'));
    system('sed', '-i', 's/"bootId":"/&earlier-/', join(dataFolder, 'containers', record));
    await restart();
    expect((await server.outcome('i')).reason).toBe('the machine restarted');
    await expect.poll(() => leftovers(dataFolder)).toEqual([]);
  });

  test('each limit bites', async () => {
    const { task } = await containerCell(root);
    const hungry = await task('exec dd if=/dev/zero of=/dev/null bs=100M count=1', { memoryMb: 32 });
    expect(hungry.reason).toBe('LOG: Exited with status 137 (out of memory)');
    expect((await task('kill -9 $$', { memoryMb: 32 })).reason).toBe('LOG: Exited with status 137');
    const forks = await task('for i in $(seq 40); do sleep 600 & done', { maxPids: 20 });
    expect(forks.stderr).toContain("can't fork");
    await task('dd if=/dev/zero of=/earlier bs=1M count=8', { diskMb: 16 });
    const full = await task('dd if=/dev/zero of=/big bs=1M count=32; du -m /big', { diskMb: 16 });
    expect(full.stderr).toContain('No space left');
    expect(full.stdout).toMatch(/^1[456]\s/);
    expect((await task('true', { memoryMb: 1, diskMb: 1, maxPids: 1 })).reason).toBe('');
    const action = sh('ulimit -n; ulimit -n 100', { resourceLimits: { nofile: 20n } });
    expect(await task('', { action })).toMatchObject({ failed: true, stdout: '20\n' });
  });

  test('CPU is shared by weight, and usage shows it', async () => {
    const { server } = await containerCell(root);
    const action = run('taskset', ['1', 'sh', '-c', 'while :; do :; done']);
    for (const cpuWeight of [20, 80]) server.startInstance(`w${cpuWeight}`, { rootFs, action, cpuWeight });
    await Promise.all(['w20', 'w80'].map(server.running));
    async function ratio() {
      const lines = await text(server.openStream({ kind: 'usage', ids: ['w20', 'w80'], history: false }));
      const [light, heavy] = lines
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).now);
      return light.memoryBytes > 0 && Math.round(heavy.cpu / light.cpu);
    }
    await expect.poll(ratio, { interval: 250 }).toBe(4);
  });
}

function files(root) {
  const serve = (server, path, archive) => {
    server.routes.set(path, (_, response) => response.setHeader('etag', '"1"').end(archive));
    return server.url + path;
  };

  test('all nine actions work inside, as their user', async () => {
    const { task, server } = await containerCell(root);
    const from = serve(
      server,
      '/app',
      tgzOf([{ path: 'bin/tool', mode: 0o755, content: '#!/bin/sh\nid; pwd; grep -o a.b=c /proc/$$/environ' }]),
    );
    const uploads = [];
    server.routes.set('/up', async (request, response) => (uploads.push(await text(request)), response.end()));
    const user = 'app';
    const upload = (path) => ({ uploadAction: { from: path, to: `${server.url}/up`, user } });
    const action = serial(
      download(from, { to: '/opt/app', user }),
      {
        emitProgressAction: {
          startMessage: 'begun',
          action: run('/opt/app/bin/tool', [], { user, env: [{ name: 'a.b', value: 'c' }] }),
        },
      },
      parallel(sh('stat -c %U /opt/app /opt/app/bin/tool >out', { user }), sh('umask 77; echo secret >/tmp/secret')),
      attempt(timeout(100, sh('exec sleep 600'))),
      attempt(codependent(sh('true'), sh('exec sleep 600'))),
      upload('out'),
      attempt(upload('/tmp/secret')),
      attempt(download(from, { to: '/etc', user })),
    );
    const outcome = await task('', { action, resultFile: '/tmp/secret' });
    expect(outcome).toMatchObject({ failed: false, result: 'secret\n' });
    expect(outcome.stdout).toBe('uid=1000(app) gid=1000(app) groups=50(staff)\n/home/app\na.b=c\n');
    expect(outcome.system).toMatch(/begun[^]*the user app cannot read \/tmp\/secret[^]*Permission denied/);
    expect(uploads).toEqual(['app\napp\n']);
    expect((await task('', { action: sh('true', { user: 'ghost' }) })).reason).toContain('no such user');
  });

  test('layers, dependencies, mounted files and certificates appear, and cannot be changed', async () => {
    const trustedCerts = sandbox().scratch();
    writeFileSync(join(trustedCerts, 'ca.pem'), 'certificate ');
    const { task, server } = await containerCell(root, { trustedCerts });
    const layer = tgzOf([{ path: 'a', content: 'layer ' }]);
    const query = {
      layer: serve(server, '/layer', layer),
      layer_path: '/layer',
      layer_digest: createHash('sha256').update(layer).digest('hex'),
    };
    const readOnly = ['/dep/a', '/etc/cf-service-bindings/db/url', '$CF_SYSTEM_CERT_PATH/ca.pem'];
    const outcome = await task(`cat /layer/a /etc/new/file ${readOnly.join(' ')}; touch ${readOnly.join(' ')}`, {
      rootFs: `preloaded+layer:busybox?${new URLSearchParams(query)}`,
      cachedDependencies: [
        { from: serve(server, '/dep', tgzOf([{ path: 'a', content: 'dependency ' }])), to: '/dep', cacheKey: 'dep' },
      ],
      volumeMountedFiles: [{ path: 'db/url', content: 'binding ' }],
      trustedSystemCertificatesPath: '/etc/trusted',
      policy: { files: [{ path: '/etc/new/file', content: 'file ' }] },
    });
    expect(outcome.stdout).toBe('layer file dependency binding certificate ');
    expect(outcome.stderr.match(/Read-only/g)).toHaveLength(3);
  });

  test('no link leads the cell out of the container', async () => {
    const { task, server, scratch } = await containerCell(root);
    writeFileSync(join(scratch, 'secret'), 'of the machine');
    const links = [
      { path: 'out', type: 'SymbolicLink', linkpath: scratch },
      { path: 'up', type: 'SymbolicLink', linkpath: `${'../'.repeat(20)}${scratch}` },
      { path: 'proc', type: 'SymbolicLink', linkpath: `/proc/1/root${scratch}` },
    ];
    const [linking, plain] = [serve(server, '/links', tgzOf(links)), serve(server, '/plain', tgzOf([{ path: 'new' }]))];
    for (const { path } of links) {
      const action = serial(download(linking), attempt(download(plain, { to: path })), sh('true'));
      const outcome = await task('', {
        action,
        resultFile: `${path}/secret`,
        policy: { files: [{ path: `${path}/file`, content: '' }] },
      });
      expect(outcome).toMatchObject({
        result: '',
        reason: expect.stringMatching(/^failed to fetch result|^Writing proc/),
      });
    }
    expect(readdirSync(scratch)).toEqual(['secret']);
  });
}

function network(root) {
  /** Another machine, 192.0.2.2, which answers on the ports 81 to 83 with the address of its caller. */
  async function neighbour() {
    const script = `for (const port of [81, 82, 83]) require('http').createServer((request, response) =>
      response.end(request.socket.remoteAddress)).listen(port, '0.0.0.0', console.log)`;
    const child = spawn('unshare', ['--net', process.execPath, '-e', script]);
    onTestFinished(() => (system('ip', 'link', 'delete', 'uplink'), child.kill('SIGKILL')));
    await once(child.stdout, 'data');
    const there = (line) => system('nsenter', '-t', String(child.pid), '-n', 'sh', '-c', line);
    system(
      'sh',
      '-ec',
      `ip link add uplink type veth peer name eth0 netns ${child.pid}; ip address add 192.0.2.1/24 dev uplink; ip link set uplink up`,
    );
    there('ip address add 192.0.2.2/24 dev eth0; ip link set eth0 up');
    return there;
  }
  const web = {
    rootFs,
    ports: [80],
    action: sh('echo web >index.html; exec httpd -f'),
    checkDefinition: { checks: [{ httpCheck: { port: 80 } }] },
    policy: { startupIntervalMs: 50 },
  };
  const get = (address) => `wget -qO- http://${address}/ 2>&1 | grep -oE '^[0-9.]+$|^web|refused'`;
  const ping = (address) => `ping -c1 -W2 ${address} >/dev/null 2>&1 && echo pong || echo silent`;

  test('egress is refused but for what the rules allow', async () => {
    await neighbour();
    const { task, server } = await containerCell(root, { address: '192.0.2.1' });
    server.startInstance('web', web);
    const { instanceAddress, ports } = (await server.running('web')).network;
    const places = [
      '192.0.2.2:81',
      '192.0.2.2:82',
      '192.0.2.2:83',
      `${instanceAddress}:80`,
      `192.0.2.1:${ports[0].hostPort}`,
    ];
    const reach = async (egressRules) =>
      (await task(places.map(get).join('; '), { egressRules })).stdout.split('\n').join(' ');
    const tcp = (destination, more) => ({ protocol: 'tcp', destinations: [destination], ...more });

    expect(await reach([])).toBe('refused refused refused refused refused ');
    expect(await reach(EVERYWHERE)).toBe('192.0.2.1 192.0.2.1 192.0.2.1 web web ');
    expect(
      await reach([
        tcp('192.0.2.2-192.0.2.9,192.0.2.2/31,2001:db8::/32', { portRange: { start: 82, end: 83 }, log: true }),
        tcp('192.0.2.1', { ports: [1, ports[0].hostPort] }),
        { protocol: 'udp', destinations: ['192.0.2.0/24'], ports: [81] },
        { protocol: 'icmp', destinations: ['192.0.2.2'], icmpInfo: { type: 8, code: -1 } },
        { protocol: 'icmpv6', destinations: ['::/0'], icmpInfo: { type: -1, code: -1 } },
      ]),
    ).toBe('refused 192.0.2.1 192.0.2.1 refused web ');
    expect((await task('true', { egressRules: [tcp('1.2.3.4 } accept', { ports: [1] })] })).reason).toContain(
      'not an address',
    );
  });

  test('an ICMP rule counts by its type, and a logged rule logs', async () => {
    await neighbour();
    const { task, server } = await containerCell(root, { allowPrivileged: true });
    const rule = (type) => ({ protocol: 'icmp', destinations: ['192.0.2.2'], icmpInfo: { type, code: -1 }, log: true });
    // Busybox's ping wants a raw socket.
    const pinged = async (type) =>
      (await task(ping('192.0.2.2'), { egressRules: [rule(type)], privileged: true })).stdout;
    expect([await pinged(8), await pinged(-1), await pinged(13)]).toEqual(['pong\n', 'pong\n', 'silent\n']);
    server.startInstance('web', { ...web, egressRules: [rule(8)] });
    await server.running('web');
    expect(system('nft', 'list', 'ruleset')).toMatch(/192\.0\.2\.2 .*icmp type echo-request .*log prefix "skep/);
  });

  test('a mapped port answers here and to others, across a restart and a flush of all rules', async () => {
    const there = await neighbour();
    const { server, restart } = await containerCell(root, { address: '192.0.2.1' });
    server.startInstance('web', web);
    const [{ hostPort }] = (await server.running('web')).network.ports;
    const answers = () => [
      system('sh', '-c', `${BUSYBOX} ${get(`127.0.0.1:${hostPort}`)}`),
      there(`${BUSYBOX} ${get(`192.0.2.1:${hostPort}`)}`),
    ];
    expect(answers()).toEqual(['web\n', 'web\n']);
    await restart();
    expect(answers()).toEqual(['web\n', 'web\n']);
    system('nft', 'flush', 'ruleset');
    await expect.poll(answers, { interval: 500 }).toEqual(['web\n', 'web\n']);
  });

  test('on loopback, ports are closed to others, and a container reaches only the resolver and the ports that it names', async () => {
    const there = await neighbour();
    const resolvConf = join(sandbox().scratch(), 'resolv.conf');
    writeFileSync(resolvConf, 'nameserver 127.0.0.1\n');
    system('mount', '--bind', resolvConf, '/etc/resolv.conf');
    const dns = createSocket('udp4', (query, { port, address }) => {
      const answer = Buffer.concat([query, Buffer.from('c00c000100010000003c0004c0000263', 'hex')]);
      answer.write('818000010001', 2, 'hex');
      dns.send(answer, port, address);
    }).bind(53, '127.0.0.1');
    const local = [81, 82].map((port) => createServer((_, response) => response.end('1')).listen(port, '127.0.0.1'));
    onTestFinished(() => ([dns, ...local].forEach((each) => each.close()), system('umount', '/etc/resolv.conf')));

    const { task, server } = await containerCell(root);
    server.startInstance('web', web);
    const [{ hostPort }] = (await server.running('web')).network.ports;
    expect(await (await fetch(`http://127.0.0.1:${hostPort}`)).text()).toBe('web\n');
    expect(there(`${BUSYBOX} ${get(`192.0.2.1:${hostPort}`)}`)).toBe('refused\n');
    const egressRules = [...EVERYWHERE, { protocol: 'tcp', destinations: ['127.0.0.1'], ports: [81, hostPort] }];
    const gets = ['127.0.0.1:81', `127.0.0.1:${hostPort}`, '127.0.0.1:82', '10.213.0.1:82'].map(get);
    const { stdout } = await task(`${gets.join('; ')}; nslookup -type=a db.test | grep -o 192.0.2.99`, { egressRules });
    expect(stdout).toBe('1\nweb\nrefused\nrefused\n192.0.2.99\n');
  });
}

isolated(import.meta, () => {
  const { root } = sharedFolder();
  for (const group of [contract, isolation, files, network]) describe(group.name, () => group(root));
});
