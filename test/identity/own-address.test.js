import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sandbox } from '../support/cluster.js';
import { cable, host, needHosts } from '../support/hosts.js';

/** The server is on `a`. The first interface of `b` leads elsewhere. */
async function twoMachines(context, ...serverFlags) {
  needHosts(context);
  const box = sandbox();
  const [a, b, elsewhere] = await Promise.all(['a', 'b', 'elsewhere'].map((name) => host(box, name)));
  cable('other', [b, '198.51.100.2'], [elsewhere, '198.51.100.3']);
  cable('lan', [a, '192.0.2.1'], [b, '192.0.2.2']);
  const server = await a.daemon(['server', '--listen', '0.0.0.0:8889', ...serverFlags]);
  const printed = async (role) => (await a.skep(['token', 'create', '--role', role])).stdout.trim().split(' ').slice(1);
  const addressOf = async (id) =>
    JSON.parse((await a.skep(['cells', '--json'])).stdout).find((cell) => cell.id === id).address;
  return { box, a, b, server, printed, addressOf };
}

const get = (url) => `fetch(${url}).then((answer) => answer.text()).then(console.log)`;

test('the printed commands make cells and routers that reach each other', async (context) => {
  const { box, a, b, printed, addressOf } = await twoMachines(context);
  const [cell, router] = await Promise.all([printed('cell'), printed('router')]);
  await Promise.all([
    a.daemon([...cell, '--id', 'a', '--label', 'at=a', '--server', 'https://localhost:8889']),
    b.daemon([...cell, '--id', 'b', '--label', 'at=b']),
    b.daemon(router),
  ]);
  expect([await addressOf('a'), await addressOf('b')]).toEqual(['192.0.2.1', '192.0.2.2']);

  const serve = `require('http').createServer((_, r) => r.end('hello')).listen(process.env.PORT, process.env.CF_INSTANCE_IP)`;
  const onA = { placement: { labels: { at: 'a' } } };
  const web = { ...onA, command: [process.execPath, '-e', serve], port: 8080, routes: ['*'] };
  const env = { URL: 'http://${{ services.web.host }}:${{ services.web.port }}' };
  const ask = { ...onA, env, command: [process.execPath, '-e', get('process.env.URL')] };
  writeFileSync(join(box.folder, 'skep.yaml'), JSON.stringify({ app: 'shop', services: { web }, jobs: { ask } }));
  const applied = await a.skep(['apply']);
  expect(applied.code, applied.stderr).toBe(0);
  expect(b.sh(`${process.execPath} -e "${get("'http://127.0.0.1:8080'")}"`)).toBe('hello\n');
  expect(await a.skep(['run', 'shop/ask'])).toMatchObject({ code: 0, stdout: 'hello\n' });
});

test("a cell beside a server whose name leads to loopback there takes the machine's address", async (context) => {
  const { box, a, printed, addressOf } = await twoMachines(context, '--advertise', 'https://a.test:8889');
  // As Debian writes a machine's own name.
  writeFileSync(join(box.folder, 'hosts'), '127.0.0.1 localhost\n127.0.1.1 a.test\n');
  a.sh('mount --bind hosts /etc/hosts');
  await a.daemon([...(await printed('cell')), '--id', 'a']);
  expect(await addressOf('a')).toBe('192.0.2.1');
});

test('a cell beside a server that is on loopback stays there', async (context) => {
  const { a, printed, addressOf } = await twoMachines(context, '--listen', '127.0.0.1:8889');
  await a.daemon([...(await printed('cell')), '--id', 'a']);
  expect(await addressOf('a')).toBe('127.0.0.1');
});

test('a cell keeps its address for as long as its machine has it', async (context) => {
  const { box, b, printed, addressOf } = await twoMachines(context);
  let cell = await b.daemon([...(await printed('cell')), '--id', 'b']);
  async function addressAfter(change, ...flags) {
    await cell.stop();
    change();
    cell = await b.daemon(['cell', '--stack', 'host=host', ...flags]);
    return addressOf('b');
  }
  const preferAnother = 'ip address add 192.0.2.7/32 dev lan; ip route replace 192.0.2.0/24 dev lan src 192.0.2.7';
  expect(await addressAfter(() => b.sh(preferAnother))).toBe('192.0.2.2');
  const renumber = 'ip address flush dev lan; ip address add 192.0.2.8/24 dev lan';
  expect(await addressAfter(() => b.sh(renumber))).toBe('192.0.2.8');

  // A given one may be translated on the way, so the machine need not have it.
  expect(await addressAfter(() => {}, '--address', '192.0.2.9')).toBe('192.0.2.9');
  expect(await addressAfter(() => {})).toBe('192.0.2.9');

  const file = join(box.folder, 'b/skep/cell/cell-address.json');
  await expect(addressAfter(() => writeFileSync(file, '{"version":2}'))).rejects.toThrow(/newer skep/);
  // The folder of a cell that joined before addresses were chosen.
  expect(await addressAfter(() => rmSync(file))).toBe('127.0.0.1');
  expect(cell.output.stderr).toMatch(/other machines cannot reach.*--address/);
});
