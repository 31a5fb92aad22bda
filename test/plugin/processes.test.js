import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { findPlugins, startProvider } from '../../src/plugin/index.js';
import { isRunning, peer, ROOT, scratch, script } from './support.js';

test.for([
  { does: 'crashes', body: 'exit 4', message: 'exited with status 4' },
  { does: 'hangs', body: '', message: 'did not start within 2 s' },
  { does: 'prints rubbish', body: 'echo hello', message: 'printed "hello" in place of a handshake' },
  { does: 'prints without end', body: "yes | tr -d '\\n'", message: 'in place of a handshake' },
  { does: 'speaks no common version', body: "echo '1|9|unix|x|grpc'", message: 'speaks protocol 9' },
  { does: 'does not listen', body: 'echo "1|4|unix|$0.socket"', message: 'could not be used' },
  { does: 'does not listen for gRPC', body: 'echo "1|5|unix|$0.socket|grpc|"', message: 'could not be used' },
])('a plugin that $does fails with its last words and leaves no process', async ({ body, message }, context) => {
  const path = script(
    join(scratch(context), 'plugin'),
    `echo last words >&2\nsleep 600 &\necho $! >"$0.pid"\n${body}\nwait`,
  );
  const error = await startProvider(path, { timeoutMs: body ? undefined : 2000 }).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.stderr).toContain('last words');
  await expect.poll(() => isRunning(Number(readFileSync(`${path}.pid`, 'utf8')))).toBe(false);
});

test('a missing plugin is named', async () => {
  await expect(startProvider('/no/such/plugin')).rejects.toThrow(
    /no\/such\/plugin could not be started.*does not exist/,
  );
});

test('a Go plugin and its socket go when the host is killed with SIGKILL', async (context) => {
  const [{ path }] = await findPlugins([peer(context, 'providers-current/plugins')], { name: 'random' });
  const program =
    "import { startProvider } from 'skep/plugin'; console.log((await startProvider(process.argv[1])).pid);";
  const TMPDIR = scratch(context);
  const host = spawn(process.execPath, ['--input-type=module', '-e', program, path], {
    cwd: ROOT,
    env: { ...process.env, TMPDIR },
  });
  const pid = Number(await once(host.stdout, 'data'));
  expect(isRunning(pid)).toBe(true);
  host.kill('SIGKILL');
  await expect.poll(() => isRunning(pid)).toBe(false);
  await expect.poll(() => readdirSync(TMPDIR)).toEqual([]);
});

test.for([
  { version: undefined, want: ['1.10.0_x4', '1.9.1', '1.9.0', '1.9.0-rc1'] },
  { version: '~> 1.9.0', want: ['1.9.1', '1.9.0'] },
  { version: '>= 1.9.1, < 2', want: ['1.10.0_x4', '1.9.1'] },
  { version: '1.9.0-rc1', want: ['1.9.0-rc1'] },
])('discovery by the constraint $version', async ({ version, want }, context) => {
  const folder = scratch(context);
  for (const file of ['a_v1.9.0', 'a_v1.10.0_x4', 'a_v1.9.0-rc1', 'a_v1.9.1', 'b_v1.9.0'])
    writeFileSync(join(folder, `terraform-provider-${file}`), '');
  const found = await findPlugins([folder], { kind: 'provider', name: 'a', version });
  expect(found.map(({ path }) => basename(path).split('_v')[1])).toEqual(want);
});

test('skep plugin inspect prints a provider and a provisioner', () => {
  const inspect = (...args) =>
    execFileSync(process.execPath, ['dist/cli/skep.js', 'plugin', 'inspect', ...args], { cwd: ROOT }).toString();
  expect(inspect('examples/provider/main.js')).toMatch(
    /^protocol 6[^]*resource notes_note[^]*passcode +string +optional, sensitive/,
  );
  expect(inspect(process.execPath, '--', 'test/plugin/fixtures/vault-plugin.js')).toMatch(
    /\nephemeral vault_token\n[^]*token +string +computed, sensitive[^]*\nfunction join\(separator string, words ...string\) string/,
  );
  expect(JSON.parse(inspect('--json', 'examples/provisioner/main.js'))).toMatchObject({
    kind: 'provisioner',
    protocol: 5,
    provisioner: { attributes: { path: { required: true } } },
  });
});
