import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { applyApp } from '../../src/api/apps/apps.js';
import { planResources } from '../../src/api/resources.js';
import { ApiClient } from '../../src/client/api-client.js';
import { statusOf, writeFiles } from '../apps/support.js';
import { apply, statesOf } from '../resources/support.js';
import { sandbox } from '../support/cluster.js';
import { secureServer } from '../support/secure-cluster.js';
import { gateZip, startRegistry } from './support.js';

async function setUp(start = (box, env) => box.daemon(box.devArguments(), { env })) {
  const box = sandbox();
  const registry = await startRegistry(box.folder);
  onTestFinished(registry.close);
  const env = { NODE_EXTRA_CA_CERTS: registry.caFile, SKEP_DEFAULT_PROVIDER_REGISTRY: registry.host };
  const dev = await start(box, env);
  const [log, file] = ['log', 'file'].map((name) => join(box.folder, name));
  for (const path of [log, `${file}.open`]) writeFileSync(path, '');
  return {
    ...{ box, registry, dev, file, cache: join(dev.dataDir, 'providers') },
    zip: (label) => gateZip(label, log),
    manifest: (provider, text = 'a') =>
      `app: shop\nproviders:\n  gate: ${provider}\nresources:\n  one: { type: gate_file, with: { path: ${file}, text: ${text} } }\n`,
    /** The labels of the programs that have started since the last call. */
    ran() {
      const labels = [...new Set(readFileSync(log, 'utf8').split('\n').filter(Boolean))];
      writeFileSync(log, '');
      return labels;
    },
  };
}

test(
  'an app runs its pinned program until it pulls, again after a rollback, and on a server that lacks it',
  { timeout: 300_000 },
  async () => {
    const { box, registry, file, cache, zip, manifest, ran } = await setUp();
    const publish = (version, label = version) => registry.publish('team/gate', version, zip(label));
    for (const version of ['1.2.0', '1.10.0', '1.11.0-rc1', '2.0.0']) await publish(version);
    const wanted = "{ source: Team/Gate, version: '~> 1.0' }";

    const first = await apply(box, manifest(wanted));
    expect(first.stdout).toMatch(
      /provider gate \(registry.opentofu.org\/team\/gate 1.10.0\)\n +h1:\S+, signed by the key/,
    );
    expect([first.code, ran(), readFileSync(file, 'utf8')]).toEqual([0, ['1.10.0'], 'a']);
    expect(registry.requests.filter(({ path }) => path.endsWith('.zip'))).toHaveLength(1);

    await publish('1.12.0');
    registry.requests.length = 0;
    expect((await apply(box, manifest(wanted))).stdout).toContain('Nothing has changed');
    expect([ran(), registry.requests, (await statusOf(box)).revision]).toEqual([['1.10.0'], [], 1]);

    expect((await apply(box, manifest(wanted), '--pull')).stdout).toMatch(/1.10.0 → 1.12.0[^]*revision 2/);
    expect(ran()).toEqual(['1.12.0']);
    expect((await box.skep(['rollback', 'shop'])).code).toBe(0);
    // A damaged copy is fetched again.
    const old = readdirSync(cache).find((name) => name.startsWith('gate_1.10.0_'));
    appendFileSync(join(cache, old, 'files/terraform-provider-gate_v1'), '# changed');
    registry.requests.length = 0;
    expect((await apply(box, manifest(wanted, 'b'))).code).toBe(0);
    expect([ran(), registry.requests.at(-1).path]).toEqual([['1.10.0'], expect.stringMatching(/1.10.0.zip$/)]);

    // The cache is all that a standby lacks.
    rmSync(cache, { recursive: true });
    await publish('1.10.0', 'swapped');
    const refused = await box.skep(['remove', 'shop', '--yes']);
    expect(refused.stderr).toMatch(/the version 1.10.0 is pinned, but the registry \S+ now has it as h1:/);
    expect([ran(), await statesOf(box)]).toEqual([[], { one: 'failed' }]);
    registry.mirror('registry.opentofu.org/team/gate', '1.10.0', zip('1.10.0'));
    await box.skep(['settings', 'set', 'providers.mirror', registry.mirrorUrl.slice(0, -1)]);
    expect(await box.skep(['remove', 'shop', '--yes'])).toMatchObject({ code: 0 });
    expect([ran(), existsSync(file)]).toEqual([['1.10.0'], false]);
  },
);

test("what there is not is told at its line, and a registry's failure is not the manifest's", async () => {
  const { box, registry, zip, manifest, ran } = await setUp();
  await registry.publish('team/gate', '1.0.0', zip('1.0.0'));
  registry.files.set('/v1/private/gate/versions', (_, response) => response.writeHead(401).end());
  async function refusal(provider) {
    writeFiles(box, { 'skep.yaml': manifest(provider) });
    return (await box.skep(['plan'])).stderr;
  }
  expect(await refusal('{ source: taem/gate }')).toMatch(/:3: providers.gate.source: the registry \S+ has no provider/);
  expect(await refusal("{ source: team/gate, version: '> 1' }")).toMatch(
    /:3: providers.gate.version: no.* has 1.0.0$/m,
  );
  expect(await refusal('{ source: private/gate }')).toMatch(/^skep: cannot fetch .* 401.*providers.tokens.\n$/);
  await box.skep(['settings', 'set', 'providers.allow', 'registry.opentofu.org/te']);
  registry.requests.length = 0;
  expect(await refusal('{ source: team/gate }')).toMatch(/providers.allow does not list/);
  expect([registry.requests, ran()]).toEqual([[], []]);
});

test('a deployer makes the server fetch a provider only with the grant for resources', async () => {
  const { registry, dev: server, zip, manifest, ran } = await setUp((box, env) => secureServer(box, [], { env }));
  await registry.publish('team/gate', '1.0.0', zip('1.0.0'));
  const input = { manifest: manifest('{ source: team/gate }') };
  const clientWith = async (name, allow) => new ApiClient(await server.deployer(name, { apps: ['shop'], allow }));
  const planned = async (client) => (await client.lines(planResources, { ...input, pull: true }).next()).value;

  const plain = await clientWith('plain', []);
  expect((await planned(plain)).failure).toContain('--allow resources');
  await expect(plain.call(applyApp, input)).rejects.toThrow('--allow resources');
  expect([registry.requests, ran()]).toEqual([[], []]);
  expect((await planned(await clientWith('granted', ['resources']))).providers).toMatchObject([{ version: '1.0.0' }]);
});
