import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startProvider } from '../../dist/lib/plugin.js';
import { PLATFORM } from '../../src/plugin/host/discovery.js';
import { writeFiles } from '../apps/support.js';
import { peer } from '../plugin/support.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { cliIn, startRegistry } from './support.js';

const MAIN = `#!/usr/bin/env node
import { basename } from 'path';
import { defineProvider, field, serve } from 'skep/plugin';
import shout from './shout.cjs';

const suffix: string = (await import('./suffix.json')).default.suffix;
export const provider = defineProvider().resource('kv_pair', {
  schema: { key: field.string({ required: true }), value: field.string({ computed: true }) },
  create: ({ key }) => ({ id: key, value: [shout(key), suffix, basename(import.meta.url)].join(' ') }),
  delete() {},
});
await serve({ provider });
`;
const NAME = 'terraform-provider-kv_v1.0.0';
const VALUE = `A! done ${NAME}`;
const BODY = 'resource "kv_pair" "a" {\n key = "a"\n}\noutput "value" {\n value = "${kv_pair.a.value}"\n}\n';

/** An author's project, in a folder of its own. */
function project(files = {}) {
  const box = sandbox();
  writeFiles(box, {
    'package.json':
      '\ufeff{ "name": "@me/terraform-provider-kv", "version": "1.0.0", "type": "module", "sideEffects": false }',
    'main.ts': MAIN,
    'shout.cjs': "module.exports = (text) => require('node:util').format('%s!', text.toUpperCase());",
    'suffix.json': '{ "suffix": "done" }',
    ...files,
  });
  mkdirSync(join(box.folder, 'node_modules'));
  symlinkSync(ROOT, join(box.folder, 'node_modules/skep'));
  return { box, build: (flags = [], options) => box.skep(['plugin', 'build', 'main.ts', ...flags], options) };
}

function keyRing(context, box) {
  needPeer(context, findOnPath('gpg'), 'run .ci/peers/gnupg.sh');
  const env = { PATH: process.env.PATH, GNUPGHOME: join(box.folder, 'gnupg') };
  mkdirSync(env.GNUPGHOME, { mode: 0o700 });
  const run = (program, ...args) => execFileSync(program, args, { env, stdio: 'pipe', encoding: 'utf8' });
  onTestFinished(() => void run('gpgconf', '--kill', 'gpg-agent'));
  run('gpg', '--batch', '--passphrase', '', '--quick-generate-key', 'me@example.test', 'rsa2048', 'sign');
  return { env, armor: run('gpg', '--armor', '--export') };
}

test(
  'Terraform, OpenTofu and skep install a built provider, and run it without Node',
  { timeout: 300_000 },
  async (context) => {
    const [terraform, tofu] = ['terraform-1/bin/terraform', 'opentofu/bin/tofu'].map((path) => peer(context, path));
    needPeer(context, !process.config.variables.node_shared, "use Node's own build, since no test may download one");
    const { box, build } = project();
    const { env, armor } = keyRing(context, box);
    expect(await build(['--sign', 'me@example.test'], { env })).toMatchObject({ code: 0, stderr: '' });

    const out = join(box.folder, 'release');
    const read = (suffix) => readFileSync(join(out, `terraform-provider-kv_1.0.0_${suffix}`));
    const registry = await startRegistry(box.folder);
    onTestFinished(registry.close);
    const answer = { protocols: JSON.parse(read('manifest.json')).metadata.protocol_versions };
    const signed = { sums: () => read('SHA256SUMS'), signature: () => read('SHA256SUMS.sig'), keys: [armor], answer };
    await registry.publish('me/kv', '1.0.0', read(`${PLATFORM}.zip`), signed);
    for (const name of readdirSync(out).filter((file) => /\.(zip|json)$/.test(file))) {
      const bytes = readFileSync(join(out, name));
      registry.files.set(`/mirror/example.test/me/kv/${name}`, name.endsWith('.json') ? JSON.parse(bytes) : bytes);
    }

    async function valueUnder(program, how) {
      const cli = cliIn(box.folder, program, registry, { body: BODY, ...how });
      expect(await cli.run('init')).toMatchObject({ ok: true });
      expect(await cli.run('apply', '-auto-approve')).toMatchObject({ ok: true });
      return (await cli.run('output', '-raw', 'value')).output;
    }
    async function planUnderSkep() {
      const manifest = `app: shop\nproviders:\n  kv: { source: '${registry.host}/me/kv' }\nresources:\n  a: { type: kv_pair, with: { key: a } }\n`;
      writeFiles(box, { 'skep.yaml': manifest });
      await box.daemon(box.devArguments(), { env: { NODE_EXTRA_CA_CERTS: registry.caFile } });
      return (await box.skep(['plan'])).stdout;
    }
    const installation = `network_mirror { url = "${registry.mirrorUrl}" }`;
    expect(
      await Promise.all([
        valueUnder(terraform, { source: `${registry.host}/me/kv` }),
        valueUnder(tofu, { source: 'example.test/me/kv', installation }),
        planUnderSkep(),
      ]),
    ).toEqual([VALUE, VALUE, expect.stringMatching(/signed by the key[^]*resource a \(create kv_pair\)/)]);
  },
);

test('a script runs under its versioned name in a project of ES modules, and is the same when built again', async () => {
  const { box, build } = project();
  const read = (name) => readFileSync(join(box.folder, 'release', name), 'utf8');
  const sums = async () => (await build(['--script']), read('terraform-provider-kv_1.0.0_SHA256SUMS'));
  const first = await sums();
  await build(['--script', '--version', 'v1.1.0']);
  expect(await sums()).toBe(first);
  expect(Object.keys(JSON.parse(read('index.json')).versions)).toEqual(['1.0.0', '1.1.0']);

  const provider = await startProvider(join(box.folder, 'release', PLATFORM, NAME));
  onTestFinished(() => provider.close());
  await provider.configure({});
  expect((await provider.apply(await provider.plan('kv_pair', null, { key: 'a' }))).values.value).toBe(VALUE);
});

test.for([
  ['a missing module', { 'shout.cjs': "\nrequire('left-out')" }, [], /shout.cjs:2: Could not resolve "left-out"/],
  ['a native addon', { 'shout.cjs': "require('./a.node')", 'a.node': '' }, [], /shout.cjs:1: a native addon/],
  [
    'a file that is read as it runs',
    { 'shout.cjs': "require('fs').readFileSync(__dirname + '/main.ts')" },
    [],
    /does not start[^]*ENOENT/,
  ],
  ['no name', { 'package.json': '{}' }, [], /give --name/],
  ['half a version', {}, ['--version', '1.0'], /"1.0" is not a version/],
  ['Windows', {}, ['--platform', 'linux_amd64,windows_amd64'], /"windows_amd64" is not one of/],
])('a build names %s, and writes nothing', async ([, files, flags, cause]) => {
  const { box, build } = project(files);
  expect((await build(flags)).stderr).toMatch(cause);
  expect(existsSync(join(box.folder, 'release'))).toBe(false);
});
