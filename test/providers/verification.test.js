// Each release is offered to the real `tofu init` and to skep's fetcher, which must agree on it.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as openpgp from 'openpgp';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PLATFORM } from '../../src/plugin/host/discovery.js';
import { peer } from '../plugin/support.js';
import { zipOf } from '../support/archives.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { cliIn, gateZip, newKey, sha256, sign, startRegistry } from './support.js';

const ZIP = gateZip('any', '/dev/null', { more: [{ path: 'docs/LICENSE', content: 'free' }] });
const OTHER = gateZip('other', '/dev/null');
const LONG_AGO = new Date('2020-01-01');
/** Node reads its CAs as it starts, so the thread needs a process of its own. */
const THREAD = `new worker_threads.Worker(process.argv[1], { workerData: JSON.parse(process.argv[2]), execArgv: [] })
  .on('message', (answer) => (console.log(JSON.stringify(answer)), process.exit()))`;

let box, registry;
let made = 0;
beforeAll(async () => (registry = await startRegistry((box = sandbox(null)).folder)));
afterAll(() => (registry.close(), box.close()));

async function fetched(source, { origins, ...more } = {}) {
  const [cacheFolder, draft] = ['cache-', 'draft-'].map((name) => mkdtempSync(join(box.folder, name)));
  const order = { source, newest: {}, platform: PLATFORM, cacheFolder, draft, ...more };
  order.origins = { defaultRegistry: registry.host, ...origins };
  const args = ['-e', THREAD, join(ROOT, 'dist/cli/provider-fetcher.js'), JSON.stringify(order)];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env: { NODE_EXTRA_CA_CERTS: registry.caFile },
  });
  return { ...JSON.parse(stdout), cached: readdirSync(cacheFolder) };
}

async function published(changes, zip = ZIP) {
  const name = `team${made++}/gate`;
  await registry.publish(name, '1.0.0', zip, changes);
  return name;
}

async function expectAgreement(context, source, refusal, { installation, origins } = {}) {
  const tofu = cliIn(box.folder, peer(context, 'opentofu/bin/tofu'), registry, { source, installation });
  const [theirs, ours] = await Promise.all([tofu.run('init'), fetched(source, { origins })]);
  expect(theirs.ok, theirs.output).toBe(!refusal);
  if (refusal) return expect(ours).toMatchObject({ failure: expect.stringMatching(refusal), cached: [] });
  expect(ours.failure).toBeUndefined();
  expect(readFileSync(join(tofu.folder, '.terraform.lock.hcl'), 'utf8')).toContain(`"${ours.pin.checksum}"`);
  return ours;
}

const signedWith = (key, date) => ({ keys: [key.publicKey.armor()], signature: (sums) => sign(sums, key, date) });
const expiredKey = async () => signedWith(await newKey({ date: LONG_AGO, keyExpirationTime: 60 }), LONG_AGO);

async function revokedKey() {
  const key = await newKey({ date: LONG_AGO });
  const reasonForRevocation = { flag: openpgp.enums.reasonForRevocation.keyRetired };
  const { publicKey } = await openpgp.revokeKey({ key: key.privateKey, reasonForRevocation });
  return { ...signedWith(key, LONG_AGO), keys: [publicKey] };
}

async function renewedKey() {
  const key = await newKey({ date: LONG_AGO, keyExpirationTime: 60 });
  const { publicKey } = await openpgp.reformatKey({ privateKey: key.privateKey, userIDs: [{ name: 'renewed' }] });
  return { ...signedWith(key, LONG_AGO), keys: [publicKey] };
}

const stranger = async () => (await newKey()).publicKey.armor();

test.for([
  ['an honest release', () => ({})],
  ['a signing subkey', async () => signedWith(await newKey({ subkeys: [{ sign: true }] }))],
  ['an RSA key', async () => signedWith(await newKey({ type: 'rsa', rsaBits: 2048, subkeys: [] }))],
  ['the second of two keys', async () => ({ keys: [await stranger(), registry.author.publicKey.armor()] })],
  ['a key that was renewed after it signed', renewedKey],
  ['an expired key', expiredKey],
  ['sums with CRLF', () => ({ sums: (name) => `${sha256(OTHER)}  other.zip\r\n${sha256(ZIP)}  ${name}\r\n` })],
  ['a revoked key', revokedKey, /no valid signature.*revoked/],
  ["a stranger's key", async () => ({ keys: [await stranger()] }), /signed by none of the keys/],
  ['no key', () => ({ keys: [] }), /gives no key/],
  ['a key that is none', () => ({ keys: ['hello'] }), /key that the registry gives cannot be read/],
  ['a signature of other sums', () => ({ signature: () => sign('other', registry.author) }), /no valid signature/],
  ['an empty signature', () => ({ signature: () => Buffer.alloc(0) }), /signature cannot be read|none of the keys/],
  ['sums without the zip', () => ({ sums: () => `${sha256(ZIP)}  other.zip\n` }), /does not list terraform-provider/],
  ['sums of another zip', () => ({ sums: (name) => `${sha256(OTHER)}  ${name}\n` }), /has another checksum/],
  ['a swapped zip', () => ({ served: OTHER }), /zip has the checksum zh:\w+, not zh:/],
  ['another platform', () => ({ answer: { os: 'plan9' } }), /a package for plan9_/],
  ['a later protocol', () => ({ answer: { protocols: ['7.0'] } }), /speaks protocol 7.0/],
  ['a link to a file', () => ({ answer: { download_url: 'file:///none.zip' } }), /not an HTTP URL/],
])('from a registry, %s', async ([, changes, refusal], context) => {
  await expectAgreement(context, `${registry.host}/${await published(await changes())}`, refusal);
});

test.for([
  ['a right zh:', [`zh:${sha256(ZIP)}`]],
  ['one right checksum among wrong ones', ['h1:AAAA', `zh:${sha256(ZIP)}`, 'h9:x']],
  ['no checksum', undefined],
  ['a wrong h1:', ['h1:AAAA'], /has the checksum h1:.*, not h1:AAAA/],
  ['a wrong zh:', [`zh:${sha256(OTHER)}`], /has the checksum zh:/],
  ['only unknown kinds', ['h9:x'], /no checksum of a kind that skep knows/],
])('from a mirror, %s', async ([, hashes, refusal], context) => {
  const source = `example.test/team${made++}/gate`;
  registry.mirror(source, '1.0.0', ZIP, hashes);
  const installation = `network_mirror { url = "${registry.mirrorUrl}" }`;
  await expectAgreement(context, source, refusal, { installation, origins: { mirror: registry.mirrorUrl } });
});

test('the h1: that `tofu providers mirror` gives a zip with folders is accepted', async (context) => {
  const zip = gateZip('any', '/dev/null', {
    more: [{ path: 'docs', type: 'Directory', mode: 0o755 }, { path: 'docs/É' }],
  });
  const source = `${registry.host}/${await published({}, zip)}`;
  const tofu = cliIn(box.folder, peer(context, 'opentofu/bin/tofu'), registry, { source });
  expect(await tofu.run('providers', 'mirror', 'out')).toMatchObject({ ok: true });
  const { archives } = JSON.parse(readFileSync(join(tofu.folder, 'out', source, '1.0.0.json'), 'utf8'));
  const hashes = archives[PLATFORM].hashes.filter((hash) => hash.startsWith('h1:'));
  registry.mirror(source, '1.0.0', zip, hashes);
  expect((await fetched(source, { origins: { mirror: registry.mirrorUrl } })).pin?.checksum).toBe(hashes[0]);
});

test('a missing key passes only from the default registry, and neither it nor an expired one when strict', async () => {
  const sources = [{ keys: [] }, await expiredKey()].map(
    async (one) => `registry.opentofu.org/${await published(one)}`,
  );
  const both = (origins) => Promise.all(sources.map(async (source) => fetched(await source, { origins })));
  expect((await both({})).map(({ warnings }) => warnings.join())).toEqual([
    expect.stringMatching(/signature was not checked/),
    expect.stringMatching(/has expired/),
  ]);
  expect((await both({ isStrict: true })).map(({ failure }) => failure)).toEqual([
    expect.stringMatching(/gives no key/),
    expect.stringMatching(/has expired, and the setting providers.strict is on/),
  ]);
});

const PROGRAM = { path: 'terraform-provider-gate', content: 'x' };

test.for([
  ['a path that leads out', zipOf([PROGRAM, { path: '../escaped' }]), /cannot be unpacked.*\.\.\/escaped/],
  ['a link', zipOf([{ ...PROGRAM, type: 'SymbolicLink', linkpath: 'elsewhere' }]), /is a symbolic link/],
  ["another provider's program", zipOf([{ path: 'terraform-provider-gateway' }]), /no file terraform-provider-gate at/],
  ['a web page', Buffer.from('<html>Sign in</html>'), /cannot be unpacked/],
])('a signed zip is refused for %s', async ([, zip, refusal]) => {
  const answer = await fetched(`${registry.host}/${await published({}, zip)}`);
  expect(answer).toMatchObject({ failure: expect.stringMatching(refusal), cached: [] });
});

test('a download that breaks off is tried again, its size is checked, and its program gets a mode', async () => {
  const zip = zipOf([PROGRAM]);
  let attempts = 0;
  const served = (_, response) =>
    attempts++ > 0 ? response.end(zip) : response.write(zip.subarray(0, 9), () => response.destroy());
  const sized = (bytes) => ({ packages: { [PLATFORM]: { hashes: [`zh:${sha256(zip)}`], package_size: bytes } } });
  const { program } = await fetched(`${registry.host}/${await published({ served, answer: sized(zip.length) }, zip)}`);
  expect([attempts, statSync(program).mode & 0o777]).toEqual([2, 0o755]);
  const { failure } = await fetched(`${registry.host}/${await published({ answer: sized(5) }, zip)}`);
  expect(failure).toMatch(/and the registry says 5$/);
});

test('a token goes to the registry alone, and not with a download or to where it redirects', async () => {
  const name = await published({});
  const elsewhere = `https://${registry.host.replace('127.0.0.1', 'localhost')}/moved`;
  registry.files.set('/moved', registry.files.get(`/v1/${name}/versions`));
  registry.files.set(`/v1/${name}/versions`, (_, response) => response.writeHead(302, { location: elsewhere }).end());
  registry.requests.length = 0;
  const { failure } = await fetched(`${registry.host}/${name}`, {
    origins: { tokens: `a.test=no, ${registry.host}=s3=` },
  });
  expect(failure).toBeUndefined();
  expect(registry.requests.map(({ path, authorization }) => `${path.split('/')[1]} ${authorization}`)).toEqual([
    ...['.well-known Bearer s3=', 'v1 Bearer s3=', 'moved undefined', 'v1 Bearer s3='],
    ...Array(3).fill('files undefined'),
  ]);
});

test('a server on another processor takes only a package that was listed when the pin was made', async () => {
  const source = `${registry.host}/${await published({})}`;
  const pin = { source, version: '1.0.0', platform: 'linux_riscv64', checksum: 'h1:AAAA' };
  const pinned = (zip) => fetched(source, { newest: undefined, pin: { ...pin, others: [`zh:${sha256(zip)}`] } });
  const [listed, unlisted] = await Promise.all([pinned(ZIP), pinned(OTHER)]);
  expect(listed.cached).toHaveLength(1);
  expect(unlisted).toMatchObject({ failure: expect.stringMatching(/pinned on linux_riscv64/), cached: [] });
});
