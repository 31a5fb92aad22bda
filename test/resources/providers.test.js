import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { statusOf, writeFiles } from '../apps/support.js';
import { peer } from '../plugin/support.js';
import { sandbox } from '../support/cluster.js';
import { apply, pluginFolder, statesOf } from './support.js';

const GENERATIONS = [
  { name: 'random 1.3.1 and tls 1.2.0', folder: 'providers-oldest/bin', password: 'random_string', old: true },
  { name: 'random 3.9.0 and tls 4.3.0', folder: 'providers-current/plugins', password: 'random_password' },
];

const manifest = ({ password, old }, out, length) => `app: shop
services:
  web:
    command: printf %s "$PASSWORD" > ${out}/password; exec sleep 600
    env:
      PASSWORD: \${{ resources.password.result }}
  proxy:
    command: cp cert.pem ${out}/cert.pem; exec sleep 600
    files:
      cert.pem: \${{ resources.cert.cert_pem }}
jobs:
  show:
    command: printf '%s\\n%s' "$PASSWORD" "$CERT"
    env:
      PASSWORD: \${{ resources.password.result }}
      CERT: \${{ resources.cert.cert_pem }}
resources:
  password: { type: ${password}, with: { length: ${length}, special: false } }
  cert:
    type: tls_self_signed_cert
    with:
      private_key_pem: \${{ resources.key.private_key_pem }}
      subject: { common_name: shop.localhost }
      validity_period_hours: 24
      allowed_uses: [server_auth]
      ${old ? 'key_algorithm: ECDSA' : ''}
  key: { type: tls_private_key, with: { algorithm: ECDSA, ecdsa_curve: P256 } }
`;

test.for(GENERATIONS)(
  '$name give an app a lasting password and certificate',
  { timeout: 180_000 },
  async (generation, context) => {
    const box = sandbox();
    const flags = ['--plugin-dir', peer(context, generation.folder)];
    const out = box.scratch();
    const seen = (name) => readFileSync(join(out, name), 'utf8');
    const guids = async () =>
      Object.fromEntries((await statusOf(box)).services.map(({ name, processGuid }) => [name, processGuid]));
    let dev = await box.dev(...flags);

    const first = await apply(box, manifest(generation, out, 24));
    expect(first).toMatchObject({ code: 0, stdout: expect.stringMatching(/key: created[^]*cert: creating/) });
    await expect.poll(() => seen('password')).toMatch(/^[A-Za-z0-9]{24}$/);
    await expect.poll(() => new X509Certificate(seen('cert.pem')).subject).toContain('CN=shop.localhost');
    const [password, cert, before] = [seen('password'), seen('cert.pem'), await guids()];

    async function expectUnchanged() {
      expect(await box.skep(['apply'])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('Nothing has changed'),
      });
      expect(await guids()).toEqual(before);
    }
    await expectUnchanged();
    expect((await box.skep(['backup', 'shop.backup'])).code).toBe(0);
    await dev.stop();
    dev = await dev.restart();
    await expectUnchanged();

    await dev.stop();
    const stored = readdirSync(dev.dataDir, { withFileTypes: true }).filter((entry) => entry.isFile());
    for (const path of [...stored.map(({ name }) => join(dev.dataDir, name)), join(box.folder, 'shop.backup')]) {
      expect(readFileSync(path).includes(password), path).toBe(false);
    }
    expect((await box.skep(['restore', 'shop.backup', '--data-dir', dev.dataDir, '--yes'])).code).toBe(0);
    await dev.restart();
    await expectUnchanged();
    expect((await box.skep(['resume', '--yes'])).code).toBe(0);
    expect((await box.skep(['run', 'shop/show'])).stdout).toBe(`${password}\n${cert}`);
    expect((await box.skep(['lrp', 'list'])).stdout).not.toContain(password);

    const refused = await apply(box, manifest(generation, out, 30));
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('would replace password') });
    const plan = await box.skep(['plan']);
    expect(plan.stdout).toMatch(/resource password \(replace[^]*length: "?24"? → "?30"? \(forces[^]*web/);
    expect(first.stdout + plan.stdout).not.toContain(password);
    expect((await box.skep(['apply', '--yes'])).code).toBe(0);
    await expect.poll(() => seen('password')).toHaveLength(30);
    expect(await guids()).toEqual({ proxy: before.proxy, web: expect.not.stringContaining(before.web) });

    expect(await box.skep(['remove', 'shop'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
    expect(await box.skep(['remove', 'shop', '--yes'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/cert: deleted/),
    });
    expect(await statesOf(box)).toEqual({});
  },
);

test('faults are reported at their lines before anything changes', async (context) => {
  const box = sandbox();
  await box.dev(
    '--plugin-dir',
    peer(context, 'providers-current/plugins'),
    '--plugin-dir',
    peer(context, 'providers-oldest/bin'),
  );
  const { code, stderr } = await apply(
    box,
    `app: shop
services:
  web:
    command: sleep 600
    env:
      A: \${{ resources.fine.reslt }}
resources:
  fine: { type: random_password, with: { length: 8 } }
  absent: { type: cloud_bucket }
  misspelt:
    type: random_password
    with:
      length: 8
      speshal: false
  refused:
    type: random_password
    with:
      length: 0
  typo: { type: random_pasword }
  old:
    type: tls_private_key
    with:
      algorithm: RSA
      rsa_bits: many
  newer: { type: local_file }
  secret: { type: random_id, with: { byte_length: "\${{ secrets.unset }}" } }
  step: { type: null_resource, provisioners: [{ type: nothing }] }
providers:
  tls: { version: "< 2" }
  local: { version: ">= 9" }
`,
  );
  expect(code).toBe(1);
  expect(stderr.trimEnd().split('\n')).toEqual(
    [
      /^Cluster: /,
      /9 faults, so nothing was applied/,
      /:6: services.web.env.A: a random_password has no attribute "reslt"; did you mean "result"/,
      /:9: resources.absent.type: needs terraform-provider-cloud/,
      /:14: resources.misspelt.with.speshal: is not an attribute/,
      /:18: resources.refused.with.length: .*at least 1/,
      /:19: resources.typo.*no resource type "random_pasword"/,
      /:24: resources.old.with.rsa_bits: /,
      /:26: resources.secret.with.byte_length: .*unset/,
      /:27: resources.step.provisioners\[0\].type: needs terraform-provisioner-nothing/,
      /:30: providers.local.version: .*has 2.9.0, 1.1.0/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect((await box.skep(['status', 'shop'])).stderr).toContain('there is no app');
});

test("Terraform's local-exec provisions with live output, and its failure has the resource replaced", async (context) => {
  const box = sandbox();
  const localExec = `exec '${peer(context, 'terraform-0.11/bin/terraform')}' internal-plugin provisioner local-exec`;
  const folders = [
    peer(context, 'providers-both/bin'),
    pluginFolder(box, { 'terraform-provisioner-local-exec': localExec }),
  ];
  await box.dev('--plugin-dir', folders.join());
  const flag = (name) => join(box.folder, name);
  writeFiles(box, {
    'skep.yaml': `app: shop
jobs: { idle: { command: "true" } }
resources:
  password:
    type: random_password
    with: { length: 12 }
    provisioners:
      - type: local-exec
        with:
          command: echo "got $P"; until [ -e ${flag('go')} ]; do sleep 0.05; done; test -e ${flag('succeed')}
          environment: { P: "\${{ resources.password.result }}" }
`,
  });
  const running = box.start(['apply']);
  await expect.poll(() => running.output.stdout).toContain('password | got (sensitive)');
  writeFiles(box, { go: '' });
  expect(await running.exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('skep.yaml:10: resources.password.provisioners[0]'),
  });
  expect(await statesOf(box)).toEqual({ password: 'failed' });
  writeFiles(box, { succeed: '' });
  expect(await box.skep(['apply', '--yes'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('password: replaced'),
  });
});
