import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { SETTINGS } from '../../src/api/settings/keys.js';
import { allSettings, findSetting, setSetting } from '../../src/core/settings/changes.js';
import { settingOf, settingsIn } from '../../src/core/settings/settings.js';
import { sandbox } from '../support/cluster.js';
import { secureServer, statusOf } from '../support/secure-cluster.js';
import { World } from '../support/world.js';

const HOOK = 'http://127.0.0.1:9/hooks/hunter2';

const set = (world, key, value) => world.decide((state, context) => setSetting(state, { key, value }, context));

function define(key, definition) {
  SETTINGS[key] = { meaning: 'For a test', form: z.string(), ...definition };
  onTestFinished(() => delete SETTINGS[key]);
}

test.each([
  ['alerts.webhook', 'chat.example.com/hunter2', /alerts.webhook must be one http:\/\/ or https:\/\/ URL/],
  ['alerts.webhook', 'ftp://127.0.0.1/hunter2', /must be one http/],
  ['alerts.webhook', `${HOOK}\n${HOOK}`, /must be one http/],
  ['alerts.webhook', ' ', /empty/],
  ['alerts.webhok', HOOK, /no setting "alerts.webhok". The settings are: .*alerts.webhook/],
  [`alerts.webhook=${HOOK}`, HOOK, /no setting "alerts.webhook…"/],
  ['constructor', HOOK, /no setting/],
])('%s as %j is refused, and the old value stays', (key, value, why) => {
  const world = new World();
  set(world, 'alerts.webhook', 'http://127.0.0.1:9/old');
  const { error } = set(world, key, value);
  expect(error.message).toMatch(why);
  expect(error.message).not.toContain('hunter2');
  expect(settingOf(world.state, 'alerts.webhook')).toBe('http://127.0.0.1:9/old');
});

test('a default holds until the key is set', () => {
  define('test.colour', { default: 'red' });
  const world = new World();
  expect(findSetting(world.state, 'test.colour').value).toMatchObject({ set: false, value: 'red' });
  set(world, 'test.colour', 'blue');
  expect(settingOf(world.state, 'test.colour')).toBe('blue');
});

test('a family takes any variable name, and lists its members', () => {
  define('test.env.NAME', { secret: true });
  const world = new World();
  set(world, 'test.env.ACCESS_KEY', ' spaces stay ');
  expect(set(world, 'test.env.no-variable', 'x').ok).toBe(false);
  expect(settingsIn(world.state, 'test.env.NAME')).toEqual({ ACCESS_KEY: ' spaces stay ' });
  expect(allSettings(world.state).filter(({ key }) => key.startsWith('test.'))).toMatchObject([
    { key: 'test.env.ACCESS_KEY', set: true, value: undefined },
    { key: 'test.env.NAME', set: false },
  ]);
});

test('an admin sets a secret setting, which outlasts a restart and is never shown', async () => {
  const box = sandbox();
  const server = await secureServer(box);
  const settings = (args, input) => box.skep(['settings', ...args], { input });
  const stored = await settings(['set', 'alerts.webhook'], `\uFEFF${HOOK}\r\n`);
  expect(stored).toMatchObject({ code: 0, stdout: 'Set alerts.webhook\n' });
  expect(await statusOf(await server.identity('reader'), 'GET', '/api/v1/settings')).toBe(403);

  await server.stop();
  const files = readdirSync(server.dataDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.filter(({ name }) => readFileSync(join(server.dataDir, name)).includes('hunter2'))).toEqual([]);
  await server.restart();
  const views = await Promise.all([
    settings(['list']),
    settings(['get', 'alerts.webhook']),
    settings(['get', 'alerts.webhook', '--json']),
    settings(['set', `alerts.webhook=${HOOK}`]),
    box.skep(['events']),
  ]);
  const [list, get, json, mistyped, events] = views;
  expect(list.stdout).toMatch(/alerts.webhook +\(secret\) +\d+\w ago by \S+/);
  expect(get).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('secret') });
  expect(JSON.parse(json.stdout)).toMatchObject({ key: 'alerts.webhook', set: true, secret: true });
  expect(mistyped.code).toBe(2);
  expect(events.stdout).toContain('set the setting alerts.webhook');
  expect(JSON.stringify(views)).not.toContain('hunter2');

  expect((await settings(['unset', 'alerts.webhook'])).stdout).toBe('Unset alerts.webhook\n');
  expect((await settings(['get', 'alerts.webhook'])).stderr).toContain('is not set');
});

test('a file of settings is imported whole, or with a fault in any line not at all', async () => {
  const box = sandbox();
  await secureServer(box);
  const good = `\uFEFF# cluster\r\nexport acme.email = ops@example.com\r\nalerts.webhook="${HOOK}"\r\n`;
  const importing = (input) => box.skep(['settings', 'import', '-'], { input });
  const refused = await importing(`${good}backup.pasword=hunter2\nnetwork.isolate=maybe\nbackup.password=\n`);
  expect(refused.stderr).toMatch(/:4: .*is no setting.*\n.*:5: .*true or false\n.*:6: .*has no value/);
  expect([refused.code, refused.stderr.includes('hunter2')]).toEqual([1, false]);
  expect((await box.skep(['settings', 'get', 'acme.email'])).code).toBe(1);
  expect((await importing(good)).stdout).toBe('Set acme.email to ops@example.com\nSet alerts.webhook\n');

  expect((await importing('AWS_ACCESS_KEY_ID=id')).stderr).toContain('write backup.env.AWS_ACCESS_KEY_ID');
  const repository = 'backup.repository=s3:https://127.0.0.1:9/bucket\n';
  expect((await importing(repository)).stderr).toContain('no backups until backup.password is set');
  expect((await importing(`${repository}backup.password=hunter2`)).stderr).not.toContain('backup.password');
});
