// No Mac runs these tests. They check what can be checked on Linux: what the client commands load, read and start.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/cluster.js';
import { joinedCell, secureServer } from '../support/secure-cluster.js';

const MAC = { NODE_OPTIONS: `--import="${join(ROOT, 'test/support/as-on-a-mac.js')}"` };
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/** What runs on the cluster's machines, or is about them. Every other command is a client command. */
const ON_MACHINES =
  /^src\/(machine\/|cli\/(machines\/|daemons\/(dev|cell|server|router)\.ts|agent\/(kubernetes-agent|probe)\.ts|storage\/restore\.ts))/;

test('no client command imports the daemons, a native module, /proc or a program that a Mac may lack', async () => {
  const options = { absWorkingDir: ROOT, bundle: true, write: false, metafile: true, packages: 'external' };
  const { metafile } = await build({ ...options, entryPoints: ['src/cli/main.ts'], format: 'esm', platform: 'node' });
  const reached = new Set(['src/cli/main.ts']);
  for (const file of reached) {
    for (const { path } of metafile.inputs[file]?.imports ?? []) if (!ON_MACHINES.test(path)) reached.add(path);
  }
  const sources = [...reached].filter((path) => path.startsWith('src/'));
  expect(sources).toContain('src/cli/apps/apply.ts');
  expect([...reached].filter((path) => /^src\/(cell|router|agent)\/|sqlite|store-worker/.test(path))).toEqual([]);
  // `/run/secrets` is a path in a container.
  expect(sources.filter((path) => /['`]\/(proc|sys|run)\/(?!secrets)/.test(read(path)))).toEqual([]);
  // The first runs `stty -opost`, which is POSIX. The second runs the plugin that the user names.
  expect(sources.filter((path) => read(path).includes('node:child_process')).sort()).toEqual([
    'src/cli/exec/exec.ts',
    'src/plugin/host/plugin-process.ts',
  ]);
});

test('a clone can be checked out, installed and built on a Mac', () => {
  const files = execFileSync('git', ['ls-files', '-z'], { cwd: ROOT, encoding: 'utf8' }).split('\0');
  expect(new Set(files.map((path) => path.normalize().toLowerCase())).size).toBe(files.length);
  const { packages } = JSON.parse(read('package-lock.json'));
  const needed = Object.entries({ ...packages, '': JSON.parse(read('package.json')) }).filter(([, it]) => !it.optional);
  expect(needed.filter(([, { os }]) => os && !os.includes('darwin')).map(([path]) => path)).toEqual([]);
  for (const cpu of ['arm64', 'x64']) expect(packages).toHaveProperty([`node_modules/@esbuild/darwin-${cpu}`]);
});

test.for(['dev', 'server', 'cell', 'router', 'agent'])('skep %s says that it needs Linux', async (command) => {
  const stderr = expect.stringContaining(`\`skep ${command}\` needs Linux, and this is macOS`);
  const run = sandbox().start([command], {
    env: { ...MAC, SKEP_LISTEN: '127.0.0.1:0', SKEP_ROUTER_LISTEN: '127.0.0.1:0' },
  });
  await expect.poll(() => run.output.stdout + run.output.stderr).toMatch(/\n/);
  expect(run.output).toEqual({ stdout: '', stderr });
  expect(await run.exited).toMatchObject({ code: 1 });
});

test("a day's commands work, and a folder is the same source as its checkout on Linux", async () => {
  const box = sandbox();
  const server = await secureServer(box);
  await joinedCell(box, server, 'a');
  delete box.env.SKEP_CREDENTIALS;
  async function skep(words, { env = MAC, ...options } = {}) {
    const { code, stdout, stderr } = await box.skep(words.split(' '), { env, ...options });
    expect(code, `${words}: ${stderr}`).toBe(0);
    return stdout;
  }
  function checkOut(name, form, extra = {}) {
    const web = { source: '.', command: ['sleep', '600'] };
    const files = {
      'skep.yaml': JSON.stringify({ app: 'shop', services: { web } }),
      '.skepignore': 'privé\n',
      ...Object.fromEntries(['é/menü', 'f', 'privé'].map((path) => [path.normalize(form), 'soup'])),
      ...extra,
    };
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(box.folder, name, path)), { recursive: true });
      writeFileSync(join(box.folder, name, path), text);
    }
    symlinkSync('é/menü'.normalize(form), join(box.folder, name, 'today'));
  }
  // Finder spells é as e and an accent, and leaves files of its own about.
  checkOut('mac', 'NFD', { '.DS_Store': 'x', '._f': 'x' });
  checkOut('linux', 'NFC');

  await skep(`context add prod --credentials ${server.adminFile} --use`);
  await skep('apply mac');
  expect(await skep('exec shop/web -- cat é/menü today')).toBe('soupsoup');
  expect(await skep('run shop/web -- ls -A')).not.toMatch(/DS_Store|\._f|priv/);
  expect(await skep('apply linux', { env: {} })).toContain('Nothing has changed');

  const others = [
    'status shop',
    'plan mac',
    'logs shop',
    'events',
    'cells',
    'lrp list',
    'backup saved',
    'token create',
  ];
  for (const words of [...others, 'credentials create ann', 'plugin install plugins']) await skep(words);
  await skep('secret set shop/key', { input: 'value' });
  expect(await skep('init', { cwd: box.scratch() })).not.toContain('skep dev');
  expect((await box.daemon(['ui', '--listen', '127.0.0.1:0'], { env: MAC })).url).toMatch(/^http:/);
});
