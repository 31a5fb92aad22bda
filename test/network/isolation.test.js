import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { isolated } from '../containers/isolated.js';
import { sharedFolder } from '../containers/support.js';
import { client, get, lan, nodeRoot, PROGRAM, SERVER, service } from './support.js';

vi.setConfig({ testTimeout: 300_000 });

const SLOWLY = { timeout: 60_000, interval: 500 };
const REFERENCE = 'http://${{ services.api.host }}:${{ services.api.port }}';
const plain = (fields) => service('plain', { stack: 'host', command: [process.execPath, '-e', PROGRAM], ...fields });

isolated(import.meta, () => {
  const root = nodeRoot(join(sharedFolder().folder, 'node'));

  test('with network.isolate, only its own app, those that it allows and routers reach a service', async (context) => {
    const { cells, apply, inside, skep, json } = await lan(context, root);
    const [a] = await cells('a', 'b');
    await a.startRouter();
    await apply('shop', {
      web: client('a', { env: { URL: REFERENCE }, egress: [{ to: '169.254.7.7' }] }),
      api: service('api', { on: 'b', allow: 'reports', routes: ['*'] }),
      near: service('near', { on: 'a' }),
    });
    for (const app of ['reports', 'staging']) await apply(app, { web: client('a') });

    const url = await inside('shop/web', 'echo $URL');
    const [name] = (await inside('shop/web', "grep ' api ' /etc/hosts")).split(' ');
    const ways = { name: `http://${name}`, reference: url };
    for (const one of ['api', 'near']) {
      ways[`${one} itself`] = `http://${(await inside('shop/web', get(`http://${one}`))).split(' ')[2]}`;
      const { instances } = (await json('status', 'shop')).services.find((each) => each.name === one);
      ways[`${one} mapped`] = `http://${instances[0].address}`;
    }
    const openTo = async (app) => {
      const tries = Object.entries(ways).map(([way, to]) => `${get(to)} | grep -q PLAINLY && echo ${way}`);
      return (await inside(`${app}/web`, `${tries.join('; ')}; :`)).split('\n').filter(Boolean);
    };
    expect(await openTo('staging')).toEqual(Object.keys(ways).slice(1));

    await skep(['settings', 'set', 'network.isolate', 'true']);
    await expect.poll(() => openTo('staging'), SLOWLY).toEqual([]);
    expect(await openTo('reports')).toEqual(['name', 'reference', 'api itself', 'api mapped']);
    expect(await inside('reports/web', 'grep -o "[a-z.]*internal" /etc/hosts | sort')).toBe(
      'api.shop.internal\nweb.reports.internal',
    );
    // Its egress names nothing of the cluster's, and it was given the reference.
    expect(await openTo('shop')).toEqual(['name', 'reference']);
    expect(await inside('staging/web', get(`http://${a.address}:8080`))).toMatch(/^api v1/);

    // The address is one of the test's own, on the machine itself.
    a.sh('ip address add 169.254.7.7/32 dev lo');
    expect(await inside('staging/web', get('http://169.254.7.7:8080'))).toMatch(/refused/);
    expect(await inside('shop/web', get('http://169.254.7.7:8080'))).toMatch(/^api v1/);

    // With no cell to put its rules back.
    await a.cell.stop();
    a.sh('nft flush ruleset');
    const pid = a.sh(`dirname $(grep -l near.shop.internal ${a.dataDir}/sandboxes/*/hosts) | while read -r one; do
      if nsenter -t $(cat $one/init.pid) -n nft list tables | grep -q fence; then cat $one/init.pid; fi; done`);
    const fromInside = (to) => a.sh(`nsenter -t ${pid} -n curl -s --noproxy '*' -m 3 ${to} || echo refused`).trim();
    expect(fromInside(`http://${a.address}:8080`)).toBe('refused');
    expect(fromInside('http://169.254.7.7:8080')).not.toBe('refused');
  });

  test('references need no router, and a cell without WireGuard is reached through its mapped ports', async (context) => {
    const { cells, machine, apply, inside, skep } = await lan(context, root);
    const [a] = await cells('a', 'b');
    const old = await machine('old', 3);
    old.sh(`mount --bind /dev/null $(command -v wg)`);
    await Promise.all([old.startCell(), old.startRouter()]);
    await apply('shop', {
      api: service('api', { on: 'b' }),
      aside: service('aside', { on: 'old' }),
      plain: plain({ on: 'b' }),
      web: client('a', { env: { URL: REFERENCE } }),
      script: client('a', { stack: 'host', env: { URL: REFERENCE } }),
    });
    expect(await inside('shop/web', get('http://aside'))).toMatch(/^aside v1/);
    expect((await skep(['why', 'shop/aside'])).stdout).toContain('the cell old lacks wireguard-tools');
    expect(await inside('shop/web', get('http://plain'))).toMatch(/^plain v1/);
    expect(await inside('shop/aside', get('http://api'))).toMatch(/^api v1/);

    await expect.poll(() => a.sh('ip route'), SLOWLY).toMatch(/\/24 dev skepw/);
    await old.router.stop('SIGKILL');
    await expect.poll(() => inside('shop/web', 'timeout 5 wget -qO- $URL'), SLOWLY).toMatch(/^api v1/);
    expect(await inside('shop/script', "curl -s --noproxy '*' $URL")).toMatch(/^api v1/);
  });

  test('a cell behind NAT calls and is called', async (context) => {
    const { hub, machine, apply, inside } = await lan(context, root);
    const [a, home] = await Promise.all([machine('a', 1), machine('home', 2)]);
    hub.sh(`ip address add 198.51.100.1/24 dev lan; echo 1 >/proc/sys/net/ipv4/ip_forward
      echo 0 | tee /proc/sys/net/ipv4/conf/*/send_redirects
      nft 'table ip nat { chain out { type nat hook postrouting priority 100; ip saddr 198.51.100.2 masquerade random; }; }'`);
    home.sh(
      'ip address flush dev eth0; ip address add 198.51.100.2/24 dev eth0; ip route add 192.0.2.0/24 via 198.51.100.1',
    );
    await Promise.all([a.startCell(), home.startCell()]);
    await apply('shop', { here: service('here', { on: 'a' }), there: service('there', { on: 'home' }) });
    const bothWays = () =>
      Promise.all([inside('shop/here', get('http://there')), inside('shop/there', get('http://here'))]);
    const answered = [expect.stringMatching(/^there v1/), expect.stringMatching(/^here v1/)];
    await expect.poll(bothWays, SLOWLY).toEqual(answered);
    await a.cell.stop();
    await a.startCell();
    expect(a.sh('wg show all endpoints')).toContain(SERVER);
    await expect.poll(bothWays, SLOWLY).toEqual(answered);
  });

  test("a range that overlaps a machine's network is refused with the fix, and another takes effect", async (context) => {
    const { machine, apply, inside, skep, problems } = await lan(context, root);
    const a = await machine('a', 1);
    a.sh('ip address add 10.217.0.5/16 dev eth0');
    await a.startCell();
    await apply('shop', { api: service('api'), web: client('a') });
    const cause = 'network.range, 10.216.0.0/13, overlaps 10.217.0.0/16, a network of its machine';
    await expect
      .poll(problems)
      .toMatchObject([{ type: 'network-fault', cause, remedy: expect.stringContaining('settings set') }]);
    expect(await skep(['settings', 'set', 'network.range', '10.216.0.0/14'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('overlaps 10.217.0.0/16, a network of the cell a'),
    });
    expect(await skep(['settings', 'set', 'network.range', '10.213.0.0/16'])).toMatchObject({ code: 1 });
    expect(await skep(['settings', 'set', 'network.range', '172.24.0.0/14'])).toMatchObject({ code: 0 });
    await expect.poll(() => inside('shop/web', get('http://api')), SLOWLY).toMatch(/^api v1/);
    expect([await problems(), a.sh('ip -brief link').includes('skepw')]).toEqual([[], false]);

    // No unit runs this cell.
    a.sh('iptables -P FORWARD DROP');
    expect((await a.skep(['doctor'])).stdout).toMatch(/FAILED +firewall .*drops forwarded packets/);
  });
});
