import { execFileSync } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { open, secureServer, statusOf } from '../support/secure-cluster.js';

const STATE_ONLY = ['--no-placement', '--no-convergence'];
const TOOLS = join(ROOT, 'test/recorded/tools/lib');
const SCENARIOS = join(ROOT, 'test/recorded/bbs/scenarios');

async function runTools(box, url, { ca, cert, key }) {
  const run = (tool, ...args) =>
    box.skep(['--url', url, '--ca', ca, '--cert', cert, '--key', key, ...args], { program: join(TOOLS, tool) });
  const some = readdirSync(SCENARIOS).filter((_, at) => at % 25 === 0);
  expect(await run('bbs-replay.mjs', ...some.map((file) => join(SCENARIOS, file)))).toMatchObject({ code: 0 });
  expect(await run('bbs-load.mjs', '--instances', '20', '--tasks', '10', '--concurrency', '2')).toMatchObject({
    code: 0,
  });
}

function targetWith(box, url, files) {
  const pems = Object.entries(files).map(([part, file]) => [part, readFileSync(join(box.folder, file), 'utf8')]);
  return { urls: [url], tls: Object.fromEntries(pems) };
}

const PEM = { ca: 'pem/ca.pem', cert: 'pem/cert.pem', key: 'pem/key.pem' };
const makePem = (box, role) => box.skep(['credentials', 'create', 'diego', '--role', role, '--pem', 'pem']);

test("Diego's clients work with the PEM files of `credentials create`", async () => {
  const box = sandbox();
  const server = await secureServer(box, [...STATE_ONLY, '--advertise', 'https://skep.example.com:8889']);
  await makePem(box, 'admin');
  await runTools(box, server.url, PEM);

  const { urls, tls } = targetWith(box, server.url, PEM);
  expect(createPrivateKey(tls.key).asymmetricKeyType).toBe('rsa');
  const statusWith = (options) => statusOf({ urls, tls: { ...tls, ...options } });
  expect(await statusWith({ maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES256-GCM-SHA384' })).toBe(200);
  expect(await statusWith({ servername: 'skep.example.com' })).toBe(200);
  expect(await statusWith({ servername: 'localhost' })).toBe(200);
  await expect(statusWith({ servername: 'other.example.com' })).rejects.toThrow(/altnames/);
});

test("with --serves, one certificate is a rep's in both directions", async () => {
  const box = sandbox();
  const server = await secureServer(box, STATE_ONLY);
  const create = (name, ...flags) => box.skep(['credentials', 'create', name, '--pem', name, ...flags]);
  const filesOf = (name) =>
    targetWith(box, server.url, { ca: `${name}/ca.pem`, cert: `${name}/cert.pem`, key: `${name}/key.pem` });
  await create('rep', '--role', 'admin', '--serves', '*.Cell.internal', '--serves', '10.0.0.7');
  await create('plain', '--role', 'admin');
  expect(await statusOf(filesOf('rep'), 'POST', '/v1/lrps/converge')).toBe(200);

  const asDiego = { requestCert: true, maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES256-GCM-SHA384' };
  const call = async (holder, servername) => {
    const rep = https.createServer({ ...filesOf(holder).tls, ...asDiego }, (_, response) => response.end());
    onTestFinished(() => rep.close().closeAllConnections());
    await once(rep.listen(0, '127.0.0.1'), 'listening');
    return statusOf({
      urls: [`https://127.0.0.1:${rep.address().port}`],
      tls: { ...filesOf('plain').tls, servername },
    });
  };
  expect([await call('rep'), await call('rep', 'a.cell.internal')]).toEqual([200, 200]);
  await expect(call('rep', 'server.skep.internal')).rejects.toThrow(/altnames/);
  await expect(call('plain')).rejects.toThrow(/purpose/);

  for (const [role, host, want] of [
    ['reader', 'a', 'goes only with --role admin'],
    ['admin', 'https://a:1801', 'with no scheme or port'],
    ['admin', '*.SKEP.internal', "is kept for the cluster's servers"],
  ]) {
    const result = await create('bad', '--role', role, '--serves', host);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(want) });
  }
});

async function serverWithOutsideCa(context) {
  needPeer(context, findOnPath('openssl'), 'apt-get install openssl');
  const box = sandbox();
  const make = (name, more = '') => {
    const command = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`;
    execFileSync('openssl', command.trim().split(' '), { cwd: box.folder, stdio: 'pipe' });
  };
  make('ca');
  make('bbs', '-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1');
  make('client', '-CA ca.pem -CAkey ca.key');
  make('forged', '-addext subjectAltName=URI:skep:v1/admin/forged/1');
  const flags = ['--ca-file', 'ca.pem', '--cert-file', 'bbs.pem', '--key-file', 'bbs.key'];
  return { box, server: await secureServer(box, [...STATE_ONLY, ...flags]) };
}

test("with --ca-file and --cert-file, Diego's clients and skep's own share the port", async (context) => {
  const { box, server } = await serverWithOutsideCa(context);
  await runTools(box, server.url, { ca: 'ca.pem', cert: 'client.pem', key: 'client.key' });

  expect(server.admin().tls.ca).not.toContain(readFileSync(join(box.folder, 'ca.pem'), 'utf8').split('\n')[2]);
  const cell = await server.identity('cell');
  expect([await statusOf(cell, 'UPGRADE', '/api/v1/link/cell'), await statusOf(cell)]).toEqual([101, 403]);
  await makePem(box, 'reader');
  const reader = targetWith(box, server.url, PEM);
  expect([await statusOf(reader), await statusOf(reader, 'POST', '/v1/lrps/converge')]).toEqual([200, 403]);
  expect(await statusOf(targetWith(box, server.url, { ca: 'ca.pem', cert: 'forged.pem', key: 'forged.key' }))).toBe(
    401,
  );

  const stranger = targetWith(box, server.url, { ca: 'ca.pem' });
  const agent = new https.Agent({ keepAlive: false });
  const outcomes = [];
  for (let round = 0; round < 2; round++) {
    const response = await open(stranger, 'GET', '/api/v1/cells', { agent });
    outcomes.push({ resumed: response.socket.isSessionReused(), status: response.statusCode });
    await once(response.resume(), 'close');
  }
  expect(outcomes).toEqual([false, true].map((resumed) => ({ resumed, status: 401 })));
});

test('a connection that never shakes hands does not hold up a shutdown', async () => {
  const server = await secureServer(sandbox());
  const socket = connect(Number(new URL(server.url).port), '127.0.0.1').on('error', () => {});
  await once(socket, 'connect');
  expect(await statusOf(server.stranger(), 'GET', '/healthz')).toBe(200);
  expect(await server.stop()).toMatchObject({ code: 0 });
});

test.for([
  { flags: ['--cert-file', 'a'], code: 2, want: '--cert-file and --key-file go together' },
  { flags: ['--ca-file', 'missing'], code: 1, want: 'cannot read missing: no such file' },
  { flags: ['--ca-file', join(ROOT, 'LICENSE')], code: 1, want: 'holds no certificate' },
  { flags: ['--insecure', '--ca-file', 'a'], code: 2, want: '--insecure drops TLS' },
  { flags: ['--advertise', 'http://localhost'], code: 2, want: 'Write a URL such as https://' },
])('a server refuses to start: $want', async ({ flags, code, want }) => {
  const result = await sandbox().skep(['server', '--listen', '127.0.0.1:0', ...flags]);
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(want) });
});
