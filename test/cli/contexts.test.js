import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, onTestFinished, test, vi } from 'vitest';
import { clientCommand } from '../../src/cli/options.js';
import { sandbox } from '../support/cluster.js';
import { secureServer } from '../support/secure-cluster.js';

const failure = (code, text) => ({ code, stderr: expect.stringMatching(text) });

/** A cluster for each name, with a context of that name and a domain by which to know it. */
async function clusters(...names) {
  const box = sandbox();
  const servers = await Promise.all(names.map((name) => secureServer(box, [], { name })));
  delete box.env.SKEP_CREDENTIALS;
  const skep = (words, env) => box.skep(words.split(' '), { env });
  const setUp = async (name) => {
    await skep(`credentials create ann --role admin --out ${name}.json --credentials ${name}/admin.json`);
    await skep(`context add ${name} --credentials ${name}.json`);
    rmSync(join(box.folder, `${name}.json`));
    expect(await skep(`domain set ${name} --context ${name}`)).toMatchObject({ code: 0 });
  };
  await Promise.all(names.map(setUp));
  async function reached(flags = '', env = {}) {
    const { stdout, stderr } = await skep(`domain list ${flags}`.trim(), env);
    return stderr || /[\w-]+/.exec(stdout)?.[0];
  }
  return { box, servers, skep, reached };
}

test('contexts are added, listed, used and removed, and a change names its cluster first', async () => {
  const { servers, skep, reached } = await clusters('prod', 'staging');
  const listed = async () => JSON.parse((await skep('context list --json')).stdout);
  expect(await listed()).toMatchObject([
    { name: 'local', current: true },
    { name: 'prod', current: false, servers: [servers[0].url], expiresAt: expect.stringMatching(/^20/) },
    { name: 'staging', current: false },
  ]);
  await skep('context use prod');
  expect((await skep('context list')).stdout).toMatch(/^\* +prod +https:/m);
  expect(await reached()).toBe('prod');

  const [prod, staging] = [`Cluster: prod (${servers[0].url})\n`, `Cluster: staging (${servers[1].url})\n`];
  const said = async (words) => (await skep(words)).stderr;
  expect(await said('token create')).toContain(prod);
  expect(await said('--context staging domain set staging')).toBe(staging);
  expect(await said('cells --context staging remove gone')).toContain(`${staging}skep: `);
  expect(await said('exec shop/web')).toContain(`${prod}skep: `);
  expect(await said('domain set prod --credentials prod/admin.json')).toBe(`Cluster: ${servers[0].url}\n`);
  expect([await said('status'), await said('rebalance --dry-run')]).toEqual(['', '']);

  expect((await skep('context remove prod')).stdout).toContain('Commands now go to local');
  expect(await listed()).toMatchObject([{ name: 'local', current: true }, { name: 'staging' }]);
});

test('a flag beats a variable, and either beats the current context', async () => {
  const { box, servers, skep, reached } = await clusters('a', 'b');
  await skep('context use a');
  const [a, b] = servers.map(({ adminFile }) => adminFile);
  const cases = [
    ['', { SKEP_CONTEXT: 'b' }, /^b$/],
    ['', { SKEP_CONTEXT: '' }, /^a$/],
    ['', { SKEP_CREDENTIALS: b }, /^b$/],
    ['', { SKEP_DATA_DIR: join(box.folder, 'b') }, /^b$/],
    [`--credentials ${b}`, { SKEP_CONTEXT: 'a' }, /^b$/],
    ['--context b', { SKEP_SERVER: servers[0].url, SKEP_CREDENTIALS: a, SKEP_CONTEXT: 'a' }, /^b$/],
    // A context lends its credentials to no command that names a server.
    [`--server ${servers[0].url}`, {}, /cannot reach the server/],
    ['', { SKEP_CONTEXT: 'b', SKEP_CREDENTIALS: a }, /both SKEP_CONTEXT and SKEP_CREDENTIALS/],
    [`--context b --credentials ${a}`, {}, /--context goes with neither/],
    ['--context c', {}, /no context "c". The contexts are: local, a, b/],
    ['--context=', {}, /no context ""/],
  ];
  for (const [flags, env, want] of cases) expect(await reached(flags, env), JSON.stringify([flags, env])).toMatch(want);
  expect(await skep('--context a restore file')).toMatchObject(failure(2, /does not go with `restore`/));
  expect((await skep('context use b', { SKEP_CREDENTIALS: a })).stderr).toContain('SKEP_CREDENTIALS is set');
});

test('skep dev takes the commands when it starts, and never hands them back by itself', async () => {
  const { box, skep, reached } = await clusters('prod');
  await skep('context use prod');
  const dev = await box.dev();
  expect(dev.output.stderr).toContain('To go back: skep context use prod');
  expect((await skep('domain set dev')).stderr).toBe(`Cluster: local (${dev.url})\n`);

  await skep('context use prod');
  expect([await reached(), await reached('--context local')]).toEqual(['prod', 'dev']);
  await skep('context use local');
  await dev.stop();
  expect(await skep('status')).toMatchObject(failure(1, /cannot reach.*\n.*For prod, run `skep context use/));
});

test('what cannot be a context is refused, and one that is damaged harms no other', async () => {
  const { box, skep, reached } = await clusters('a', 'b');
  const file = (name) => join(box.env.XDG_STATE_HOME, 'skep', name);
  expect(await skep('context add c')).toMatchObject(failure(2, /give --credentials/));
  expect(await skep('context add c --credentials none.json')).toMatchObject(failure(1, /none.json: no such file/));
  expect(await skep('context add a --credentials b/admin.json')).toMatchObject(failure(1, /another cluster's/));
  expect(await skep('context remove local')).toMatchObject(failure(2, /always there/));
  expect(await skep('context add a --credentials a/admin.json --use')).toMatchObject({ code: 0 });

  const saved = readFileSync(file('contexts/a.json'), 'utf8');
  writeFileSync(file('contexts/a.json'), saved.replace('"version": 1', '"version": 2'));
  writeFileSync(file('contexts/.DS_Store'), '');
  expect([await reached(), await reached('--context b')]).toEqual([expect.stringContaining('newer skep'), 'b']);
  expect((await skep('context list')).stdout).toMatch(/a +.*newer skep.*\n +b +https:.*\n$/);

  writeFileSync(file('current-context.json'), '{"version":2,"name":"b"}');
  expect(await reached()).toMatch(/current-context.json was written by a newer skep/);
  expect(await reached('--credentials b/admin.json')).toBe('b');
});

test('a context whose credentials have expired says so', async () => {
  const { skep, reached } = await clusters('a');
  await skep('credentials create brief --role admin --ttl 1s --out brief.json --context a');
  await skep('context add a --credentials brief.json --use');
  await expect.poll(reached).toMatch(/the credentials of the context a expired at .*skep context add a/);
});

test('a new command says which cluster it changes without being written to', async () => {
  const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => written.mockRestore());
  const program = new Command();
  let before;
  clientCommand(program, 'new', '').action(() => void (before = written.mock.calls.join()));
  await program.parseAsync(['new', '--server', 'http://127.0.0.1:1'], { from: 'user' });
  expect(before).toBe('Cluster: http://127.0.0.1:1\n');
});
