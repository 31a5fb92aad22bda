import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { BUSYBOX } from '../containers/images.js';
import { isolated } from '../containers/isolated.js';
import { sharedFolder } from '../containers/support.js';
import { client, get, inNode, lan, nodeRoot, service } from './support.js';

vi.setConfig({ testTimeout: 300_000 });

const SLOWLY = { timeout: 60_000, interval: 500 };
const distinct = (text) => new Set(text.split('\n')).size;
const overUdp = inNode(`const s = require("dgram").createSocket("udp4");
  s.on("message", (m) => (console.log(String(m)), s.close())).send("?", 53, "api")`);

isolated(import.meta, () => {
  const root = nodeRoot(join(sharedFolder().folder, 'node'));

  test('services call each other by name across three machines, encrypted, and with no skep process', async (context) => {
    const { server, hub, machine, apply, inside, capture, skep, json, problems } = await lan(context, root);
    // One is on a network that carries less, as a cloud's does.
    const [a, b, c] = await Promise.all([machine('a', 1), machine('b', 2), machine('c', 3, { mtu: 1400 })]);
    await Promise.all([a.startCell(), b.startCell(), c.startCell(), a.startRouter()]);
    const services = {
      web: client('a', { files: { '/etc/hosts': '127.0.0.1 localhost\n192.0.2.77 legacy' } }),
      api: service('api', { instances: 3, routes: ['*'] }),
      far: service('far', { on: 'c' }),
      idle: service('idle', { instances: 0 }),
    };
    await apply('shop', services);
    await expect.poll(() => a.sh('ip route').match(/\/24 dev skepw/g), SLOWLY).toHaveLength(2);
    const web = (script) => inside('shop/web', script);
    const seen = await capture();

    expect(distinct(await web(`for i in $(seq 40); do ${get('http://api')}; done`))).toBe(3);
    expect(await web(get('http://api.shop.internal:81'))).toMatch(/^api v1/);
    expect(await web(overUdp)).toMatch(/^api v1/);
    expect(await web(get('http://idle'))).toMatch(/Connection refused/);
    // An instance that calls its own service may be given itself.
    expect(distinct(await inside('shop/api', `for i in $(seq 40); do ${get('http://api')}; done`))).toBe(3);
    const routed = () => a.sh("for i in 1 2 3 4 5 6; do curl -s --noproxy '*' http://127.0.0.1:8080; done").trim();
    expect(distinct(routed())).toBe(3);
    expect([seen.text.includes('8889: UDP'), seen.text.includes('PLAINLY')]).toEqual([true, false]);

    const both = inNode(`fetch("http://far/?bytes=9000000", { method: "POST", body: Buffer.alloc(8e6) })
      .then((r) => r.text()).then((t) => console.log(t.length, t.trim()))`);
    expect(await web(both)).toBe('9000007 8000000');

    const addressOf = async (name) => (await web(`grep ' ${name} ' /etc/hosts`)).split(' ')[0];
    const before = await addressOf('api');
    const { idle: _dropped, ...kept } = services;
    await apply('shop', {
      ...kept,
      api: { ...services.api, env: { NAME: 'api', VERSION: 'v2' } },
      late: service('late'),
    });
    expect(await addressOf('api')).toBe(before);
    expect(await web(get('http://late'))).toMatch(/^late v1/);
    await expect.poll(() => web('cat /etc/hosts')).not.toContain('idle');
    expect(await web('cat /etc/hosts')).toMatch(/^127.0.0.1 localhost\n192.0.2.77 legacy\n/);
    expect(await skep(['run', 'shop/web', '--', 'sh', '-c', get('http://far')])).toMatchObject({ stdout: /^far/ });
    expect([await problems(), (await json('status', 'shop')).state]).toEqual([[], 'healthy']);

    // A reload of the firewall is mended at once.
    a.sh('nft flush ruleset');
    await expect.poll(() => a.sh('nft list ruleset')).toContain(before);

    const pid = a.sh(`for one in ${a.dataDir}/sandboxes/*; do grep -q legacy $one/hosts && cat $one/init.pid; done; :`);
    await Promise.all([server, a.router, a.cell, b.cell, c.cell].map((one) => one.stop('SIGKILL')));
    const calls = `for i in $(seq 40); do ${get('http://api')}; done`;
    expect(distinct(hub.sh(`nsenter -t ${pid} -n -m -r -w /bin/sh -c "${calls.replaceAll('$', '\\$')}"`).trim())).toBe(
      3,
    );
  });

  test('no call fails in a deploy or a drain, and a UDP client that keeps its socket follows', async (context) => {
    const { cells, apply, inside, skep } = await lan(context, root);
    await cells('a', 'b', 'c');
    const caller = `const fs = require('fs');
      const note = (line) => fs.appendFileSync('/tmp/calls', line.trim() + '\\n');
      const call = () => require('http').get('http://api/?ms=300', { agent: false }, (r) => r.on('data', (d) => note(String(d))))
        .on('error', (error) => note('failed ' + error.code));
      setInterval(call, 50);
      const udp = require('dgram').createSocket('udp4').on('error', () => {});
      udp.on('message', (m) => fs.writeFileSync('/tmp/udp', m)).connect(53, 'api', () => setInterval(() => udp.send('?'), 100));`;
    const web = client('a', { command: ['node', '-e', caller], after: 'api' });
    const deploy = (VERSION) => apply('shop', { web, api: service('api', { VERSION, instances: 3 }) });
    await deploy('v1');
    await deploy('v2');
    expect(await skep(['drain', 'b'])).toMatchObject({ code: 0 });
    await expect.poll(() => inside('shop/web', 'cat /tmp/udp'), SLOWLY).toMatch(/^api v2/);
    const outcomes = await inside('shop/web', "cut -d' ' -f1,2 /tmp/calls | sort -u");
    expect(outcomes).toBe('api v1\napi v2');
  });

  test('a broken pair is a problem, and a lost, a returning and a replaced cell are followed', async (context) => {
    const { cells, machine, apply, inside, skep, problems } = await lan(context, root);
    const [a, b] = await cells('a', 'b');
    await a.startRouter();
    await apply('shop', { web: client('a'), api: service('api', { on: 'b', routes: ['*'] }) });
    const answers = (pattern) => expect.poll(() => inside('shop/web', get('http://api')), SLOWLY).toMatch(pattern);
    await answers(/^api v1/);

    b.sh("nft 'table ip wall { chain in { type filter hook input priority 0; udp dport 8889 drop; }; }'");
    expect(a.sh("curl -s --noproxy '*' http://127.0.0.1:8080")).toMatch(/^api v1/);
    const cause = expect.stringContaining('a (192.0.2.1, UDP port 8889) and b (192.0.2.2, UDP port 8889)');
    await expect.poll(problems, SLOWLY).toMatchObject([{ type: 'network-broken', cause }]);
    await answers(/Connection refused/);
    b.sh('nft delete table ip wall');
    await answers(/^api v1/);

    b.plug(false);
    await expect.poll(async () => (await problems()).map(({ type }) => type), SLOWLY).toContain('cell-lost');
    await answers(/Connection refused/);
    b.plug(true);
    await answers(/^api v1/);
    await expect.poll(problems, SLOWLY).toEqual([]);

    b.plug(false);
    await expect.poll(async () => (await skep(['cells', 'remove', 'b', '--yes'])).code, SLOWLY).toBe(0);
    const next = await machine('b', 9);
    await next.startCell();
    await answers(/^api v1/);
    expect(a.sh('wg show all endpoints')).toMatch(/^\S+\t\S+\t192.0.2.9:8889\n$/);

    await Promise.all([a.cell.stop(), a.router.stop()]);
    await a.skep(['cell', '--stop-workloads', '--data-dir', a.dataDir, '--busybox', BUSYBOX]);
    expect(a.sh('ip -brief link; nft list tables')).not.toContain('skep');
  });
});
