import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BbsClient, readCredentials } from '../../src/client/index.js';
import { startProvider, startProvisioner } from '../../src/plugin/index.js';
import { writeFiles } from '../apps/support.js';
import { pluginFolder } from '../resources/support.js';
import { isAlive, sandbox } from '../support/cluster.js';
import { installedPlugins } from './support.js';

const runs = (script, more) =>
  JSON.stringify({
    rootfs: 'preloaded:host',
    action: { run: { path: '/bin/sh', args: ['-c', script], user: 'skep:default' } },
    ...more,
  });

async function setUp(flags = () => []) {
  const box = sandbox();
  const [dev, plugins] = await Promise.all([box.dev(...flags(box)), installedPlugins(box)]);
  const credentials = join(dev.dataDir, 'admin.json');
  async function start(kind, protocol) {
    const plugin = await (kind === 'provider' ? startProvider : startProvisioner)(plugins[kind], {
      ...plugins.options,
      protocols: [protocol],
    });
    onTestFinished(() => plugin.close());
    return plugin;
  }
  return { box, credentials, start, bbs: new BbsClient(readCredentials(credentials)) };
}

test('an app takes an environment and the files of its manifest, and a setting follows changes by hand', async () => {
  const { box, credentials, start } = await setUp();
  const provider = await start('provider', 6);
  await provider.configure({ credentials: readFileSync(credentials, 'utf8') });
  const plan = async (type, state, config) => provider.plan(type, state && (await provider.read(state)), config);
  const apply = async (...args) => provider.apply(await plan(...args));

  writeFiles(box, { 'web.env': 'A=1', key: 'first', 'web/index': '' });
  const web = { source: 'web', build: { run: 'true' }, command: 'exec sleep 600', env_file: 'web.env' };
  const manifest = JSON.stringify({
    app: 'shop',
    environments: { staging: { app: 'shop-staging', vars: { count: 2 } } },
    vars: { count: 1 },
    secrets: { key: { file: 'key' } },
    services: { web: { ...web, instances: '${{ vars.count }}', env: { KEY: '${{ secrets.key }}' } } },
  });
  await expect(plan('skep_app', null, { manifest })).rejects.toThrow('staging');
  const config = { manifest, environment: 'staging' };
  const app = await apply('skep_app', null, config);
  expect(app.values).toMatchObject({ name: 'shop-staging', instances: { web: 2 } });
  expect((await plan('skep_app', app, config)).action).toBe('none');
  for (const files of [{ key: 'second' }, { key: 'first', 'web.env': 'A=2' }]) {
    writeFiles(box, files);
    expect((await plan('skep_app', app, config)).action).toBe('update');
  }

  const wanted = { key: 'network.isolate', value: 'yes' };
  let setting = await apply('skep_setting', null, wanted);
  expect((await plan('skep_setting', setting, wanted)).action).toBe('none');
  await expect(apply('skep_setting', null, wanted)).rejects.toThrow(
    'terraform import skep_setting.NAME network.isolate',
  );
  await box.skep(['settings', 'set', 'network.isolate', 'false']);
  setting = await apply('skep_setting', setting, wanted);
  expect((await box.skep(['settings', 'get', 'network.isolate'])).stdout).toBe('true\n');
  await apply('skep_setting', setting, null);
  expect(await provider.read(setting)).toBeNull();
  await expect(apply('skep_setting', null, { key: 'acme.email', value: 'nobody' })).rejects.toThrow('acme.email');
});

test('the BBS resources change in place, are replaced, drift and fail as they should, over protocol 5', async () => {
  const { credentials, start, bbs } = await setUp();
  const provider = await start('provider', 5);
  await provider.configure({ credentials });
  const plan = async (type, state, config) => provider.plan(type, state && (await provider.read(state)), config);
  const apply = async (...args) => provider.apply(await plan(...args));

  const config = { process_guid: 'web', domain: 'mine', definition: runs('exec sleep 600') };
  let lrp = await apply('skep_lrp', null, config);
  await expect(apply('skep_lrp', null, config)).rejects.toThrow('terraform import skep_lrp.NAME web');
  const respelt = { ...config, definition: JSON.stringify(JSON.parse(config.definition), null, 2), routes: '{ }' };
  expect((await plan('skep_lrp', lrp, respelt)).action).toBe('none');
  const { epoch } = (await bbs.desiredLrp('web')).modificationTag;
  const changed = { ...config, instances: 2, annotation: 'new', routes: '{"other": [1]}' };
  lrp = await apply('skep_lrp', lrp, changed);
  expect(await bbs.desiredLrp('web')).toMatchObject({ instances: 2, annotation: 'new', modificationTag: { epoch } });
  lrp = await apply('skep_lrp', lrp, config);
  expect((await plan('skep_lrp', lrp, config)).action).toBe('none');
  const stored = await bbs.desiredLrp('web');
  await bbs.removeDesiredLrp('web');
  expect((await plan('skep_lrp', lrp, config)).action).toBe('create');
  await bbs.desireLrp({ ...stored, memoryMb: 7 });
  expect((await plan('skep_lrp', lrp, config)).action).toBe('replace');
  expect(
    await provider.validateResource('skep_lrp', { ...config, definition: '{"instances": 2}', routes: '[]' }),
  ).toMatchObject([{ path: ['routes'] }, { path: ['definition'], summary: expect.stringContaining('"instances"') }]);

  await expect(plan('skep_lrp', lrp, { ...config, definition: runs('true', { memory: 1 }) })).rejects.toThrow(
    'unknown key "memory"',
  );
  await expect(plan('skep_lrp', lrp, { ...config, definition: runs('true', { memory_mb: -1 }) })).rejects.toThrow(
    'memory_mb',
  );

  const failing = { task_guid: 'job', domain: 'mine', definition: runs('exit 3') };
  const failure = await apply('skep_task', null, failing).catch((error) => error);
  expect(failure.message).toMatch(/the task job failed: .*3/);
  const working = { ...failing, definition: runs('printf 42 > out', { result_file: 'out' }) };
  const task = await apply('skep_task', failure.state, working);
  expect(task.values).toMatchObject({ state: 'Completed', failed: false, result: '42' });
  await bbs.resolveTask('job');
  await bbs.deleteTask('job');
  expect(await plan('skep_task', task, working)).toMatchObject({
    action: 'none',
    planned: { state: 'Gone', result: '42' },
  });

  const domain = await apply('skep_domain', null, { name: 'mine' });
  await apply('skep_domain', domain, null);
  await expect.poll(() => provider.read(domain)).toBe(null);
  await expect(provider.import('skep_lrp', 'absent')).rejects.toThrow('there is no skep_lrp');
});

test('an app fails with its cause, notices new code and guards its resources, and a secret rolls it', async () => {
  const { box, start } = await setUp((box) => ['--plugin-dir', pluginFolder(box)]);
  const provider = await start('provider', 6);
  await provider.configure({});
  const plan = async (type, state, config) => provider.plan(type, state && (await provider.read(state)), config);
  const apply = async (...args) => provider.apply(await plan(...args));
  const seen = join(box.scratch(), 'seen');
  const shop = (web, resources) => ({ manifest: JSON.stringify({ app: 'shop', services: { web }, resources }) });

  await expect(plan('skep_app', null, shop({ comand: 'true' }))).rejects.toThrow('manifest:1: services.web.comand');
  const failure = await apply('skep_app', null, shop({ command: 'echo no database; exit 3', port: 8080 })).catch(
    (error) => error,
  );
  expect(failure.message).toMatch(/exited with code 3[^]*no database/);

  const key = { app: 'shop', name: 'key', value: 'one' };
  let secret = await apply('skep_secret', null, key);
  writeFiles(box, { 'web/run.sh': `printf %s "$KEY" > ${seen}; exec sleep 600`, 'data.open': '' });
  const web = { source: 'web', command: 'exec sh run.sh', env: { KEY: '${{ secrets.key }}' } };
  const config = shop(web, { data: { type: 'gate_file', with: { path: join(box.folder, 'data') } } });
  const app = await apply('skep_app', failure.state, config);
  expect((await plan('skep_app', app, config)).action).toBe('none');
  await expect(apply('skep_app', null, config)).rejects.toThrow('terraform import skep_app.NAME shop');
  expect((await plan('skep_app', app, { ...config, app: 'other' })).action).toBe('replace');
  await expect(apply('skep_app', app, shop(web))).rejects.toThrow('would delete data');

  await box.skep(['secret', 'set', 'shop/key'], { input: 'by hand' });
  await expect.poll(() => readFileSync(seen, 'utf8')).toBe('by hand');
  secret = await apply('skep_secret', secret, key);
  await expect.poll(() => readFileSync(seen, 'utf8')).toBe('one');
  expect((await plan('skep_secret', secret, key)).action).toBe('none');
  expect(await provider.import('skep_secret', 'shop/key')).toMatchObject([{ values: { version: 3, value: '' } }]);

  writeFiles(box, { 'web/more': '' });
  expect((await plan('skep_app', app, config)).action).toBe('update');
  await apply('skep_app', app, null);
  expect(existsSync(join(box.folder, 'data'))).toBe(false);
});

test('the provisioner streams output, fails with its task, and cancels it on Stop', async () => {
  const { box, start } = await setUp();
  const provisioner = await start('provisioner', 5);
  const lines = [];
  const onOutput = (line) => lines.push(line);
  await expect(provisioner.apply({ command: 'echo één; printf last; exit 7' }, { onOutput })).rejects.toThrow(
    'exited with code 7',
  );
  expect(lines).toEqual(['één', 'last']);
  await expect(provisioner.apply({ app: 'absent/job' })).rejects.toThrow('there is no app "absent"');

  const pidFile = join(box.scratch(), 'pid');
  const stopped = provisioner
    .apply({ command: `echo $$ > ${pidFile}; echo begun; exec sleep 600` }, { onOutput })
    .catch((error) => error);
  await expect.poll(() => lines).toContain('begun');
  await provisioner.stop();
  expect((await stopped).message).toContain('cancelled');
  await expect.poll(() => isAlive(Number(readFileSync(pidFile, 'utf8')))).toBe(false);
});
