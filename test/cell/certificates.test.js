import { execFileSync } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { instanceAuthorityOf, transferTlsOf } from '../../src/cli/daemons/cell-certificates.js';
import { DEFAULT_USER } from '../../src/model/conventions.js';
import { tgzOf } from '../support/archives.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { opensslIn } from './openssl.js';
import { cellBench, download, serial, sh, textOf } from './support.js';

const APP = { owner: { app: 'shop', name: 'web', revision: 1 } };
const FROM_DIEGO = readFileSync(join(ROOT, 'test/recorded/diego/instance.crt'), 'utf8');

/** A cell with a client certificate, and a server that demands it. */
async function withBlobstore(context) {
  const bench = await cellBench();
  const make = opensslIn(context, bench.box.folder);
  const ca = make('ca');
  const [own, client] = [make('store', { ca, more: '-addext subjectAltName=IP:127.0.0.1' }), make('cell', { ca })];
  const seen = [];
  const tls = { cert: textOf(own.cert), key: textOf(own.key), ca: textOf(ca.cert), requestCert: true };
  const store = createServer(tls, async (request, response) => {
    seen.push([request.method, request.socket.getPeerCertificate().subject.CN, await text(request)].join(' '));
    response.writeHead(200, { etag: 'v1' }).end(tgzOf([{ path: 'droplet', content: 'private' }]));
  });
  await once(store.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => store.close().closeAllConnections());
  const flags = { transferCertFile: client.cert, transferKeyFile: client.key, transferCaFile: ca.cert };
  await bench.start({ transferTls: transferTlsOf(flags) });
  return { ...bench, seen, url: `https://127.0.0.1:${store.address().port}/` };
}

const upload = (to) => ({ uploadAction: { from: 'droplet', to, user: DEFAULT_USER } });

test("raw work's downloads, cached dependencies and uploads present the cell's certificate", async (context) => {
  const { server, seen, url } = await withBlobstore(context);
  const cachedDependencies = [{ from: url, to: 'dependency', cacheKey: 'k' }];
  const fields = { cachedDependencies, action: serial(download(url), upload(url)), resultFile: 'dependency/droplet' };
  expect(await server.runTask('t', fields)).toMatchObject({ failed: false, result: 'private' });
  expect(seen).toEqual(['GET cell ', 'GET cell ', 'POST cell private']);
});

test('an app gets neither the certificate nor what raw work fetched with it', async (context) => {
  const { server, seen, url } = await withBlobstore(context);
  await server.runTask('raw', { action: download(url, { cacheKey: 'k' }) });
  server.routes.set('/unchanged', (_, response) => response.writeHead(304).end());
  const attempts = [
    { action: download(url) },
    { action: sh('true'), cachedDependencies: [{ from: url, to: 'in', cacheKey: 'other' }] },
    { action: serial(sh('echo x >droplet'), upload(url)) },
    { action: download(`${server.url}/unchanged`, { cacheKey: 'k' }) },
  ];
  const outcomes = await Promise.all(
    attempts.map((fields, at) => server.runTask(`t${at}`, { ...fields, policy: APP })),
  );
  expect(outcomes.map(({ failed }) => failed)).toEqual([true, true, true, true]);
  expect(seen).toEqual(['GET cell ']);
});

function authorityOf({ cert, key }, instanceCertLifetime) {
  return instanceAuthorityOf({ instanceCaFile: cert, instanceCaKeyFile: key, instanceCertLifetime });
}

/** All that OpenSSL shows of it, but for the dates and what is random. */
function shapeOf(pem) {
  const shown = execFileSync('openssl', ['x509', '-noout', '-text'], { input: pem, encoding: 'utf8' });
  return shown.split('\n').filter((line) => !/^\s*[\da-f:]*$|Not (Before|After)|Subject Key Id/i.test(line));
}

test("an instance's certificate has the subject, names and usages of one that Diego made", async (context) => {
  const { box, server, start, scratch } = await cellBench();
  const ca = opensslIn(context, box.folder)('ca');
  await start({ instanceAuthority: authorityOf(ca) });
  const id = '7d3c1e52-9a41-4b0e-6c1f-02ab';
  const certificateProperties = { organizationalUnit: ['organization:o-1', 'space:s-1', 'app:a-1'] };
  const action = sh(`cp -p "$CF_INSTANCE_CERT" "$CF_INSTANCE_KEY" ${scratch}`);
  server.startInstance(id, { action, certificateProperties });
  await server.outcome(id);

  const [chain, key] = ['instance.crt', 'instance.key'].map((name) => textOf(join(scratch, name)));
  expect(shapeOf(chain)).toEqual(shapeOf(FROM_DIEGO));
  expect(chain.endsWith(textOf(ca.cert))).toBe(true);
  expect(key).toMatch(/^-----BEGIN RSA PRIVATE KEY-----/);
  expect(statSync(join(scratch, 'instance.key')).mode & 0o077).toBe(0);
  const certificate = new X509Certificate(chain);
  expect(certificate.checkPrivateKey(createPrivateKey(key))).toBe(true);
  expect((Date.parse(certificate.validTo) - Date.now()) / 3_600_000).toBeCloseTo(24, 1);

  const forApp = { action: sh('echo "[$CF_INSTANCE_CERT]" $(ls)'), policy: APP };
  await server.runTask('app', forApp);
  expect((await server.output('app')).stdout).toBe('[]\n');
});

test.for(['rsa:2048', 'ec -pkeyopt ec_paramgen_curve:P-384'])(
  "a task's certificate from an intermediate CA with the key %s verifies, whatever its units hold",
  async (kind, context) => {
    const { box, server, start, scratch } = await cellBench();
    const make = opensslIn(context, box.folder);
    const root = make('root');
    await start({ instanceAuthority: authorityOf(make('intermediate', { ca: root, kind })) });
    const certificateProperties = { organizationalUnit: ['#1, "ü"+CN=x\\'] };
    await server.runTask('task_1', { action: sh(`cp "$CF_INSTANCE_CERT" ${scratch}`), certificateProperties });
    const file = join(scratch, 'instance.crt');
    execFileSync('openssl', [
      'verify',
      '-x509_strict',
      '-purpose',
      'sslclient',
      '-CAfile',
      root.cert,
      '-untrusted',
      file,
      file,
    ]);
    const { subject } = new X509Certificate(textOf(file)).toLegacyObject();
    expect({ ...subject }).toEqual({ OU: '#1, "ü"+CN=x\\', CN: 'task_1' });
  },
);

test('a certificate is renewed while its instance runs, also by a restarted cell, which mends a broken pair', async (context) => {
  const { box, server, start, scratch } = await cellBench();
  const ca = opensslIn(context, box.folder)('ca');
  let cell = await start({ instanceAuthority: authorityOf(ca, 4000) });
  const restart = async (lifetimeMs) => {
    await cell.stop({ stopWorkloads: false });
    cell = await start({ instanceAuthority: authorityOf(ca, lifetimeMs) });
  };
  server.startInstance('i', {
    action: sh(`echo "$CF_INSTANCE_CERT $CF_INSTANCE_KEY " >${scratch}/paths; exec sleep 600`),
  });
  await expect.poll(() => textOf(join(scratch, 'paths'))).toMatch(/\n$/);
  const [certFile, keyFile] = textOf(join(scratch, 'paths')).split(' ');
  const current = () => new X509Certificate(textOf(certFile));
  const first = current().serialNumber;
  await expect.poll(() => current().serialNumber).not.toBe(first);

  await restart(3_600_000);
  await expect.poll(() => Date.parse(current().validTo) - Date.now()).toBeGreaterThan(3_000_000);
  writeFileSync(keyFile, textOf(ca.key));
  await restart(3_600_000);
  await expect.poll(() => current().checkPrivateKey(createPrivateKey(textOf(keyFile)))).toBe(true);
  expect(server.reports.get('i').state).toBe('running');
});

test('a cell refuses certificate flags that cannot work, and says why', (context) => {
  const make = opensslIn(context, sandbox().folder);
  const [ca, edwards] = [make('ca'), make('edwards', { kind: 'ed25519' })];
  const leaf = make('leaf', { ca, more: '-addext basicConstraints=CA:FALSE' });
  expect(() => authorityOf({ cert: ca.cert })).toThrow('--instance-ca-file and --instance-ca-key-file go together');
  expect(() => authorityOf({ cert: ca.cert, key: leaf.key })).toThrow('are not a certificate and its key');
  expect(() => authorityOf(leaf)).toThrow('is not the certificate of a CA');
  expect(() => authorityOf(edwards)).toThrow('must be an RSA key, or');
  expect(() => authorityOf(ca, 1000)).toThrow('is at least 4s');
  expect(() => authorityOf({}, 5000)).toThrow('needs --instance-ca-file');
  expect(() => transferTlsOf({ transferCaFile: ca.key })).toThrow('holds no certificate');

  // Every instance is given the CA's certificate, but never a key that was saved with it.
  writeFileSync(ca.cert, `\uFEFF${textOf(ca.key)}${textOf(ca.cert)}`.replaceAll('\n', '\r\n'));
  expect(authorityOf({ cert: ca.cert, key: ca.cert }).cert).toMatch(
    /^-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n$/,
  );
});
