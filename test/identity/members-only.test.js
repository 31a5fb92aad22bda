import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { cable, host, needHosts } from '../support/hosts.js';

const A = '192.0.2.1';

test("mapped and private ports admit the cluster's machines, and nobody else", async (context) => {
  needHosts(context);
  const box = sandbox();
  const [a, b] = await Promise.all(['a', 'b'].map((name) => host(box, name)));
  cable('lan', [a, A], [b, '192.0.2.2']);
  const server = await a.daemon(['server', '--listen', '0.0.0.0:8889']);
  const printed = async (role) => (await a.skep(['token', 'create', '--role', role])).stdout.trim().split(' ').slice(1);
  const [joinAsCell, joinAsRouter] = await Promise.all([printed('cell'), printed('router')]);
  const daemons = await Promise.all([
    a.daemon([...joinAsCell, '--members-only']),
    a.daemon([...joinAsRouter, '--members-only', '--listen', '0.0.0.0:8080']),
  ]);

  const serve = `require('http').createServer((_, r) => r.end(process.env.PORT)).listen(process.env.PORT)`;
  const web = { command: [process.execPath, '-e', serve], port: 8080, routes: ['*'] };
  const jobs = { port: { command: 'echo ${{ services.web.port }}' } };
  writeFileSync(join(box.folder, 'skep.yaml'), JSON.stringify({ app: 'shop', services: { web }, jobs }));
  expect((await a.skep(['apply'])).code).toBe(0);
  const get = (port) => b.sh(`curl -s --noproxy '*' --connect-timeout 1 http://${A}:${port} || true`);
  const [mapped, hidden] = [get(8080), (await a.skep(['run', 'shop/port'])).stdout.trim()];
  const admitted = () => [mapped, hidden].map((port) => get(port) === mapped);
  expect(mapped).toMatch(/^\d+$/);
  expect(admitted()).toEqual([false, false]);

  // It names no address of its own that others could use, as a router of the first release does not.
  const router = await b.daemon([...joinAsRouter, '--internal-address', '127.0.0.1']);
  await expect.poll(admitted).toEqual([true, true]);

  // The lists outlast the server, the daemons and a reload of the firewall.
  await Promise.all([server, router, ...daemons].map((daemon) => daemon.stop()));
  a.sh('nft flush ruleset');
  const cell = daemons[0].restart();
  await daemons[1].restart();
  await expect.poll(() => a.sh('nft list ruleset')).toContain(mapped);
  expect(admitted()).toEqual([true, true]);

  await a.daemon(['server', '--listen', '0.0.0.0:8889']);
  const name = b.sh('cat $XDG_STATE_HOME/skep/router/name').trim();
  expect((await a.skep(['credentials', 'revoke', `router/${name}`])).code).toBe(0);
  await expect.poll(admitted).toEqual([false, false]);

  await (await cell).stop();
  await a.daemon(joinAsCell);
  expect(admitted()).toEqual([true, false]);
});
