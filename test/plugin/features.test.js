// What terraform-plugin-framework offers, under the real CLIs. The provider runs in this process, through testProvider.
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { testProvider } from 'skep/plugin/testing';
import { describe, expect, test } from 'vitest';
import { makeVault } from './fixtures/vault.js';
import { CLIS, peer, VAULT, workspace } from './support.js';

const [OLDEST, TERRAFORM, OPENTOFU] = CLIS;
const stateIn = (folder) => readFileSync(join(folder, 'terraform.tfstate'), 'utf8');
const unwrapped = (log) => log.replace(/\s+/g, ' ');

const wall = ({ port = 80, zone = 'a' } = {}) => `
resource "vault_wall" "w" {
  name      = "w"
  main      = { port = 22, key = "hunter2" }
  ordered   = [{ port = ${port} }, { port = 53, protocol = "udp", hosts = ["a"] }]
  unordered = [{ port = 1 }, { port = ${port} }]
  named     = { "a.b" = { port = ${port}, zone = "${zone}" } }
}
resource "vault_wall" "late" {
  name      = "late"
  main      = { port = vault_wall.w.status.rules }
  unordered = [{ port = vault_wall.w.status.rules }, { port = 9 }]
  ordered   = vault_wall.w.status.rules > 0 ? [{ port = 7 }] : []
}`;

const items = ({
  version = 1,
  data = '{ list = tolist([1, 2]), set = toset(["b", "a"]), big = 9007199254740993, none = null }',
} = {}) => `
provider "vault" {
  alias  = "south"
  region = "south"
  retry  = { times = 1 }
}
variable "nothing" {
  type    = string
  default = null
}
ephemeral "vault_token" "t" { role = "admin" }
resource "vault_item" "a" {
  name             = "a"
  owner            = { name = "Ada" }
  guests           = [{ name = "Bob", email = "b@b" }, { name = "Cy", role = "writer" }]
  data             = ${data}
  password         = "\${ephemeral.vault_token.t.token}-${version}"
  password_version = ${version}
  keys             = [{ key = "s3cret-key" }]
  colour           = "red"
  login {
    user = "ada"
    pin  = "s3cret-pin"
  }
}
resource "vault_item" "b" {
  provider = vault.south
  name     = "b"
  data     = [vault_item.a.id, true]
}
resource "vault_item" "c" {
  name = "c"
  data = var.nothing
}
resource "vault_slow" "s" { secret = ephemeral.vault_token.t.token }
output "big" { value = tostring(try(vault_item.a.echo.data.big, 0)) }
output "joined" { value = [provider::vault::join(null, "a", vault_item.a.id), provider::vault::join("+")] }
output "described" { value = provider::vault::describe({ name = "Ada" }, [1, { a = null }]) }`;

const FAULTS = `
resource "vault_item" "bad" {
  name     = "bad"
  owner    = { name = "Ada", email = "none" }
  password = "p"
  colour   = "red"
  color    = "red"
}
output "empty" { value = provider::vault::join("-", "a", "") }
output "nobody" { value = provider::vault::describe({ name = "nobody" }, 1) }`;

describe.for([TERRAFORM, OPENTOFU])('$name', ({ program }) => {
  test('plans the parts of nested attributes one by one', async (context) => {
    const { provider, objects } = makeVault();
    const steps = [
      {
        config: wall(),
        check({ resources, log }) {
          expect(log).not.toContain('hunter2');
          expect(log).toMatch(/protocol += "udp"/);
          expect(resources['vault_wall.w']).toMatchObject({
            main: { label: 'tcp/22', hosts: null },
            ordered: [{ label: 'tcp/80' }, { label: 'udp/53' }],
            unordered: [{ label: 'tcp/1' }, { label: 'tcp/80' }],
            named: { 'a.b': { label: 'tcp/80' } },
            limits: { rate: 10 },
          });
          expect(objects.get('north/late')).toMatchObject({ main: { port: 2 }, ordered: [{ label: 'tcp/7' }] });
        },
      },
      {
        config: wall({ port: 81 }),
        check: ({ log }) => expect(log).toContain('0 added, 1 changed, 0 destroyed'),
        reimport: 'vault_wall.w',
      },
      {
        config: wall({ port: 81, zone: 'b' }),
        check: ({ log }) => expect(log).toContain('1 added, 0 changed, 1 destroyed'),
      },
      { config: wall({ port: 0 }), error: /must be from 1 to 65535.*Attribute: named\["a.b"\].port/ },
    ];
    await testProvider({ provider, steps, cli: peer(context, program) });
    expect(objects.size).toBe(0);
  });

  test.for([6, 5])(
    'has dynamic and write-only values, ephemerals, functions and moves in protocol %i',
    async (protocol, context) => {
      const { provider, objects, events } = makeVault();
      const legacy = 'resource "vault_legacy" "old" {\n title = "old"\n data = toset([1])\n}';
      const moved = `resource "vault_item" "new" {\n name = "old"\n data = toset([1])\n}
      moved {\n from = vault_legacy.old\n to = vault_item.new\n}`;
      const steps = [
        {
          config: `${items()}\n${legacy}`,
          check({ resources, outputs, log, folder }) {
            expect(objects.get('north/a')).toMatchObject({
              owner: { name: 'Ada', role: 'reader' },
              guests: [{ role: 'reader' }, { role: 'writer' }],
              data: { list: [1, 2], set: ['a', 'b'], none: null },
              password: 's3cret-admin-north-1',
              login: { pin: 's3cret-pin' },
              keys: [{ key: 's3cret-key' }],
            });
            expect(resources['vault_item.b']).toMatchObject({ id: 'south/b', echo: { data: ['north/a', true] } });
            expect(outputs).toEqual({
              big: '9007199254740993',
              joined: ['a-north/a', ''],
              described: { role: 'reader', extra: [1, { a: null }] },
            });
            expect(stateIn(folder)).not.toContain('s3cret');
            expect(unwrapped(log)).toMatch(/Warning: deprecated: use color .*colour = "red"/);
            expect(log).toContain('Warning: deprecated: use vault_item');
            expect(events.join()).toMatch(/close admin after ([2-9]|\d\d)/);
            // The order of a set is not drift.
            objects.get('north/a').data.set.reverse();
          },
        },
        {
          config: `${items({ version: 2, data: '"text"' })}\n${moved}`,
          check({ log }) {
            expect(log).toContain('0 added, 1 changed, 0 destroyed');
            expect(log).toContain('vault_legacy.old has moved to vault_item.new');
            expect(objects.get('north/a')).toMatchObject({ password: 's3cret-admin-north-2', data: 'text' });
          },
        },
        {
          config: FAULTS,
          error: /must match/,
          check({ log }) {
            expect(log).toContain('Attribute: owner.email');
            expect(log).toContain('needs password_version to be set too');
            expect(log).toContain('cannot be set together with color');
            expect(unwrapped(log)).toContain('"words" parameter: must have at least 1 character');
            expect(unwrapped(log)).toContain('"who" parameter: name: is no name');
          },
        },
        {
          config: 'provider "vault" { alias = "south" }\nresource "vault_faulty" "f" {}',
          error: /the provider returned must be a number.*items\[0\].size/,
        },
      ];
      await testProvider({ provider, steps, protocol, cli: peer(context, program) });
      expect(objects.size).toBe(0);
      expect(events.filter((event) => event.startsWith('open'))).toHaveLength(events.length / 2);
    },
  );
});

test('Terraform stores an identity, imports by it, and refuses one that changes', async (context) => {
  const { provider, objects } = makeVault();
  objects.set('north/there', { name: 'there', echo: 1 });
  const config = `resource "vault_item" "new" { name = "new" }
    resource "vault_item" "there" { name = "there" }
    import {\n to = vault_item.there\n identity = { name = "there" }\n}`;
  const identitiesIn = (folder) => JSON.parse(stateIn(folder)).resources.map(({ instances }) => instances[0].identity);
  const steps = [
    {
      config,
      reimport: 'vault_item.new',
      check({ log, folder }) {
        expect(log).toContain('1 imported, 1 added');
        expect(identitiesIn(folder)).toEqual([
          { name: 'new', region: 'north' },
          { name: 'there', region: 'north' },
        ]);
      },
    },
    { before: () => (objects.get('north/new').name = 'other'), error: /identity changed from .*"new".* to .*"other"/ },
    {
      before: () => (objects.get('north/new').name = 'new'),
      config: config.replace('name = "new"', 'name = "replaced"'),
      check: ({ folder }) => expect(identitiesIn(folder)[0].name).toBe('replaced'),
    },
  ];
  await testProvider({ provider, steps, cli: peer(context, TERRAFORM.program) });
});

test('protocol 5 carries nested attributes as plain values, and says what it cannot fill in', async (context) => {
  const { provider } = makeVault();
  const steps = [
    {
      config: 'resource "vault_wall" "w" { name = "w" }',
      check: ({ resources }) =>
        expect(resources['vault_wall.w']).toMatchObject({ limits: { rate: 10 }, status: { rules: 0 } }),
    },
    { config: wall(), error: /nested attribute needs plugin protocol 6.*Attribute: main.label/ },
  ];
  await testProvider({ provider, steps, protocol: 5, cli: peer(context, TERRAFORM.program) });
});

test('-debug serves one run after another, and both CLIs read its descriptions', async (context) => {
  const source = 'example.test/me/vault';
  const first = workspace(context, TERRAFORM);
  const child = await first.attach(VAULT, source);
  const setting = first.env.TF_REATTACH_PROVIDERS;
  for (const host of [TERRAFORM, OPENTOFU]) {
    const cli = workspace(context, host);
    cli.env.TF_REATTACH_PROVIDERS = setting;
    const header = `terraform {\n required_providers {\n vault = { source = "${source}" }\n }\n}\n`;
    writeFileSync(join(cli.folder, 'main.tf'), `${header}resource "vault_item" "a" { name = "a" }`);
    expect(await cli.apply()).toContain('1 added');
    const printed = await cli.launch('providers', 'schema', '-json').ended;
    expect(JSON.parse(/^{.*/m.exec(printed.output)[0]).provider_schemas[source]).toMatchObject({
      provider: { block: { description: 'Keeps things.' } },
      functions: { join: { summary: 'Joins words.' } },
      resource_schemas: {
        vault_legacy: { block: { deprecated: true } },
        vault_item: {
          block: {
            description: 'One **item**.',
            description_kind: 'markdown',
            attributes: {
              colour: { deprecated: true },
              color: { description: 'Its color.' },
              password: { write_only: true },
            },
            block_types: { login: { block: { description: 'Who.' } } },
          },
        },
      },
    });
  }
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([0, null]);
  expect(existsSync(JSON.parse(setting)[source].Addr.String)).toBe(false);
});

test('Terraform 0.11 takes nested attributes, and is told what it cannot have', async (context) => {
  const cli = workspace(context, OLDEST);
  await cli.write(`resource "vault_wall" "w" {
      name = "w"
      main = { port = 22, key = "hunter2" }
      ordered = [{ port = 80 }]
    }
    output "label" { value = "\${vault_wall.w.ordered.0.label}" }`);
  const log = await cli.apply();
  expect(log).toContain('label = tcp/80');
  expect(log).not.toContain('hunter2');
  // The objects lived in a process that has ended.
  expect(await cli.run('plan', '-refresh=false', '-detailed-exitcode')).toContain('No changes');

  await cli.write('resource "vault_item" "i" { name = "i" }\nresource "vault_slow" "s" { secret = "s" }');
  const { output } = await cli.launch('validate').ended;
  expect(output).toContain('vault_item has a dynamic attribute, which needs Terraform 0.12 or later');
  expect(output).toContain('secret: is write-only, which needs Terraform or OpenTofu 1.11 or later');
});

test('testProvider fails on a plan that is not empty, shows it, and still destroys', async (context) => {
  const { provider, objects } = makeVault();
  objects.get = (id) => ({ ...Map.prototype.get.call(objects, id), color: 'BLUE' });
  const steps = [{ config: 'resource "vault_item" "a" {\n name = "a"\n color = "blue"\n}' }];
  await expect(testProvider({ provider, steps, cli: peer(context, OPENTOFU.program) })).rejects.toThrow(
    /step 1: the plan after the apply is not empty[^]*"BLUE" -> "blue"/,
  );
  expect(objects.size).toBe(0);
  await expect(testProvider({ provider, steps, cli: 'no-such-terraform' })).rejects.toThrow(
    'cannot find no-such-terraform',
  );
});
