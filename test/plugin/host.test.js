import { X509Certificate } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findPlugins, startProvider, startProvisioner, UNKNOWN } from '../../src/plugin/index.js';
import { FIXTURE, peer, scratch } from './support.js';

async function open(context, path, options, settings) {
  const provider = await startProvider(path, options);
  context.onTestFinished(() => provider.close());
  await provider.configure(settings);
  return provider;
}

/** Plans and applies, and passes the state through JSON as a store would. */
async function change(provider, type, prior, config, action) {
  const plan = await provider.plan(type, prior, config);
  expect(plan.action).toBe(action);
  return JSON.parse(JSON.stringify(await provider.apply(plan)));
}

async function real(context, folder, name, protocol) {
  const [{ path }] = await findPlugins([peer(context, folder)], { name });
  const provider = await open(context, path, { protocols: [protocol], env: { TMPDIR: longFolder(context) } });
  expect(provider.protocol).toBe(protocol);
  return provider;
}

function longFolder(context) {
  const folder = join(scratch(context), 't').padEnd(150, 't');
  mkdirSync(folder);
  return folder;
}

describe.for([
  { folder: 'providers-oldest/bin', protocol: 4, templates: 'providers-oldest/bin' },
  { folder: 'providers-both/bin', protocol: 4, templates: 'providers-current/plugins' },
  { folder: 'providers-current/plugins', protocol: 5, templates: 'providers-current/plugins' },
])('$folder over protocol $protocol', ({ folder, protocol, templates }) => {
  test('random: create, no change, replace, import, delete', async (context) => {
    const random = await real(context, folder, 'random', protocol);
    const config = { byte_length: 4, keepers: { 'a.b': 'c' } };
    expect((await random.plan('random_id', null, config)).planned.hex).toBe(UNKNOWN);
    const input = random.schema.resources.random_shuffle ? UNKNOWN : [UNKNOWN];
    expect((await random.plan('random_shuffle', null, { input })).planned.input).toBe(UNKNOWN);
    const state = await change(random, 'random_id', null, config, 'create');
    expect(state.values).toMatchObject({ hex: expect.stringMatching(/^[0-9a-f]{8}$/), keepers: { 'a.b': 'c' } });
    await change(random, 'random_id', await random.read(state), config, 'none');

    const plan = await random.plan('random_id', state, { ...config, byte_length: 5 });
    expect(plan.changes.filter((entry) => entry.forcesReplacement).map(({ name }) => name)).toEqual(['byte_length']);
    const replaced = await random.apply(plan);
    expect(replaced.values.hex).toHaveLength(10);
    expect((await random.import('random_id', state.values.id))[0].values.hex).toBe(state.values.hex);
    expect(await change(random, 'random_id', replaced, null, 'delete')).toBeNull();
    expect(JSON.stringify(await random.validateResource('random_id', {}))).toMatch(
      /byte_length.*required|required.*byte_length/,
    );
  });

  test('null: an unknown value can be planned but not applied', async (context) => {
    const provider = await real(context, folder, 'null', protocol);
    const state = await change(provider, 'null_resource', null, { triggers: { a: '1' } }, 'create');
    const plan = await provider.plan('null_resource', state, { triggers: { a: UNKNOWN } });
    expect(plan.action).toBe('replace');
    await expect(provider.apply(plan)).rejects.toThrow('plan again');
  });

  test('local: a 10 MB file, and drift', async (context) => {
    const local = await real(context, folder, 'local', protocol);
    const config = { filename: join(scratch(context), 'file'), content: 'é'.repeat(5_000_000) };
    const state = await change(local, 'local_file', null, config, 'create');
    expect(readFileSync(config.filename, 'utf8') === config.content && state.values.content === config.content).toBe(
      true,
    );
    writeFileSync(config.filename, 'changed');
    expect(await local.read(state)).toBeNull();
  });

  test('tls: a certificate, from blocks and lists', async (context) => {
    const tls = await real(context, folder, 'tls', protocol);
    const key = await change(tls, 'tls_private_key', null, { algorithm: 'ECDSA', ecdsa_curve: 'P256' }, 'create');
    const config = {
      ...(protocol === 4 && { key_algorithm: 'ECDSA' }),
      private_key_pem: key.values.private_key_pem,
      subject: [{ common_name: 'shop.test' }],
      validity_period_hours: 24,
      allowed_uses: ['server_auth'],
    };
    const state = await change(tls, 'tls_self_signed_cert', null, config, 'create');
    expect(new X509Certificate(state.values.cert_pem).subject).toContain('CN=shop.test');
    await change(tls, 'tls_self_signed_cert', state, config, 'none');
  });

  test('template: a data source', async (context) => {
    const template = await real(context, templates, 'template', protocol);
    expect(
      (await template.readDataSource('template_file', { template: 'hi ${who}', vars: { who: 'you' } })).rendered,
    ).toBe('hi you');
  });
});

test('a password from an old provider stays the same under a new one', async (context) => {
  const old = await real(context, 'providers-both/bin', 'random', 4);
  const state = await change(old, 'random_password', null, { length: 12 }, 'create');
  const current = await real(context, 'providers-current/plugins', 'random', 5);
  const plan = await current.plan('random_password', state, { length: 12 });
  expect(plan).toMatchObject({ action: 'none', planned: { result: state.values.result } });
  const { changes } = await current.plan('random_password', state, { length: 13 });
  expect(changes).toContainEqual({ name: 'result', sensitive: true, forcesReplacement: false });
  await expect(current.read({ ...state, format: 2 })).rejects.toThrow('newer skep');
});

test("Terraform 0.11's local-exec runs, fails and stops", async (context) => {
  const args = ['internal-plugin', 'provisioner', 'local-exec'];
  const env = { PATH: process.env.PATH, HOME: scratch(context), CHECKPOINT_DISABLE: '1' };
  const provisioner = await startProvisioner(peer(context, 'terraform-0.11/bin/terraform'), { args, env });
  context.onTestFinished(() => provisioner.close());
  const lines = [];
  await provisioner.apply(
    { command: 'echo $WORD', environment: { WORD: 'hello' } },
    { onOutput: (line) => lines.push(line) },
  );
  expect(lines.at(-1)).toBe('hello');
  await expect(provisioner.apply({ command: 'exit 7' })).rejects.toThrow('exit status 7');
  const stop = new AbortController();
  const onOutput = (line) => line === 'started' && stop.abort();
  await expect(
    provisioner.apply({ command: 'echo started; exec sleep 600' }, { onOutput, signal: stop.signal }),
  ).rejects.toThrow('killed');
});

describe.for([4, 5, 6])('our own plugin over protocol %i', (protocol) => {
  const start = (context, options) =>
    open(context, process.execPath, { args: [FIXTURE, String(protocol)], ...options }, { folder: scratch(context) });

  test('updates in place, hides secrets, and names the attribute at fault', async (context) => {
    const provider = await start(context);
    const config = {
      name: 'a',
      text: 'one',
      passcode: 'x',
      labels: JSON.parse('{"__proto__":"text"}'),
      reminder: [{ day: 'mon' }],
    };
    const state = await change(provider, 'notes_note', null, config, 'create');
    expect(Object.entries(state.values.labels)).toEqual([['__proto__', 'text']]);
    const plan = await provider.plan('notes_note', state, { ...config, text: 'two', passcode: 'y' });
    expect(plan.changes).toEqual([
      { name: 'passcode', sensitive: true, forcesReplacement: false },
      { name: 'revision', sensitive: false, before: 1, after: UNKNOWN, forcesReplacement: false },
      { name: 'text', sensitive: false, before: 'one', after: 'two', forcesReplacement: false },
    ]);
    expect((await provider.apply(plan)).values).toMatchObject({ revision: 2, serial: state.values.serial });
    await expect(provider.plan('notes_note', null, { name: 'A', text: '' })).rejects.toThrow('name: may hold only');
    expect(await provider.validateResource('notes_note', { ...config, link: [{}] })).toMatchObject([
      { path: ['link', 0, 'url'] },
    ]);
    await expect(provider.import('notes_note', 'absent')).rejects.toThrow('there is no notes_note');
  });

  test('keeps large values and numbers exact, and fills in computed parts of a set', async (context) => {
    const provider = await start(context);
    const config = {
      text: 'x'.repeat(10_000_000),
      numbers: [2n ** 63n, 2 ** 64, 0.1],
      whole: 2n ** 64n + 1n,
      port: [{ name: 'a' }, { name: 'bb' }],
    };
    const state = await change(provider, 'notes_probe', null, config, 'create');
    expect(state.values).toMatchObject({
      size: 10_000_000,
      echo: ['9223372036854775808', '18446744073709551616', 0.1],
      whole: '18446744073709551617',
      items: [{ name: 'first' }],
    });
    expect(state.values.port).toEqual(
      expect.arrayContaining([
        { name: 'a', number: 1 },
        { name: 'bb', number: 2 },
      ]),
    );
    await change(provider, 'notes_probe', state, config, 'none');
  });

  test('upgrades an older state', async (context) => {
    const old = { format: 1, type: 'notes_probe', schemaVersion: 0, values: {}, flatmap: { id: 'p', body: 'kept' } };
    expect(await (await start(context)).read(old)).toMatchObject({
      schemaVersion: 1,
      values: { id: 'p', text: 'kept' },
    });
  });

  test.for([
    {
      act: 'throw',
      message: /act: out of paper/,
      interrupted: false,
      state: { tainted: true, values: { id: 'half-made' } },
    },
    { act: 'crash', message: /exited with status 3[^]*a stray line in a handler/, interrupted: true, state: null },
    { act: 'wait', message: /stopped at the request of the host/, interrupted: false, state: null },
  ])('an apply that does $act fails and says what exists', async ({ act, message, ...expected }, context) => {
    const stop = new AbortController();
    const onLog = (line) => act === 'wait' && line.includes('in a handler') && stop.abort();
    const provider = await start(context, { onLog });
    const error = await provider
      .apply(await provider.plan('notes_probe', null, { act }), { signal: stop.signal })
      .catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error).toMatchObject(expected);
  });
});

test.for([4, 5])('the example provisioner runs over protocol %i', async (protocol, context) => {
  const provisioner = await startProvisioner(process.execPath, { args: [FIXTURE], protocols: [protocol] });
  context.onTestFinished(() => provisioner.close());
  const [path, lines] = [join(scratch(context), 'flag'), []];
  await provisioner.apply({ path }, { onOutput: (line) => lines.push(line) && writeFileSync(path, '') });
  expect(lines).toEqual([`waiting for ${path}`, `found ${path}`]);
});

test("the host answers a provider's prompt", async (context) => {
  const provider = await startProvider(process.execPath, { args: [FIXTURE, '4'] });
  context.onTestFinished(() => provider.close());
  const folder = join(scratch(context), 'asked');
  await provider.configure({}, { ask: async ({ id }) => (id === 'folder' ? folder : '') });
  expect(existsSync(folder)).toBe(true);
});

test('a raw provider is served and called, with its Go types intact', async (context) => {
  const provider = await open(context, process.execPath, {
    args: [join(import.meta.dirname, 'fixtures/raw-plugin.js')],
  });
  expect(await provider.raw.Resources()).toEqual([{ Name: 'raw_thing' }]);
  const state = await change(provider, 'raw_thing', null, {}, 'create');
  expect((await provider.read(state)).values).toEqual({ id: 'one', metaType: 'int64' });
  await expect(provider.raw.ImportState({ Id: 'x' })).rejects.toThrow("can't find method");
  await provider.raw.Close();
});

test.concurrent.for([4, 6])(
  'a plugin that freezes in an apply is killed, over protocol %i',
  async (protocol, context) => {
    const options = { args: [FIXTURE, String(protocol)], timeoutMs: 10_000 };
    const provider = await open(context, process.execPath, options, { folder: scratch(context) });
    const applied = provider.apply(await provider.plan('notes_probe', null, { act: 'freeze' }));
    const error = await applied.catch((thrown) => thrown);
    context.expect(error.message).toMatch(/no sign of life[^]*a stray line in a handler/);
    context.expect(error.interrupted).toBe(true);
  },
);
