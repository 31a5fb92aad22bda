// For the same cluster, each command's --json has every field that it had in a release.
import { expect, test } from 'vitest';
import { lostFields } from './guards/answers.js';
import { callApi } from './support/api.js';
import { shop, writeManifest } from './support/apps.js';
import { fileOf, unpacked } from './support/fixtures.js';
import { startCell, startServer } from './support/members.js';
import { outputOf, released, RELEASES, running, WITH_BUILD } from './support/releases.js';

/** `lrp events` and `task events` print the records of `lrp list` and `task list`. */
const COMMANDS = [
  ...['status', 'status shop', 'status rolling', 'status migrating', 'status refused'],
  ...['history shop', 'history shop/flaky', 'history shop/tidy', 'secret list', 'resources list refused'],
  ...['plan shop.json', 'why raw', 'why shop', 'events', 'resume --dry-run'],
  ...['cells', 'drain work --dry-run', 'drain drained --detach', 'rebalance --dry-run'],
  ...['node-config get', 'node-config get --node kept', 'token create', 'credentials list'],
  ...[
    'lrp list',
    'lrp get raw',
    'lrp instances',
    'lrp scheduling-infos',
    'task list',
    'task get report',
    'domain list',
  ],
  'plugin inspect hosted/terraform-provider-vault_v1.2.0',
];

async function jsonOf(box, command) {
  const { stdout, stderr } = await box.skep([...command.split(' '), '--json']);
  if (!stdout) throw new Error(`skep ${command} --json printed nothing: ${stderr}`);
  // One value, or one on each line.
  return /^[[{]\n/.test(stdout) ? JSON.parse(stdout) : stdout.match(/.+/g).map((line) => JSON.parse(line));
}

async function outputsIn(box, commit) {
  await outputOf(box, ['restore', fileOf(commit, 'cluster.backup'), '--data-dir', 'server', '--yes']);
  const server = await startServer(box, '--lost-after', '24h');
  const changed = { ...shop.services.web, memory: '128MB', instances: 2 };
  const resources = { ...shop.resources, extra: { type: 'vault_key', with: { label: 'extra' } } };
  writeManifest(box, { ...shop, resources, services: { ...shop.services, web: changed } });
  const outputs = {};
  for (const command of COMMANDS) outputs[command] = await jsonOf(box, command);

  const cell = await startCell(box, 'kept', ['kept']);
  const isBack = async () => (await callApi(box, 'GET', '/cells')).cells.some(({ status }) => status === 'ready');
  await expect.poll(isBack).toBe(true);
  outputs['logs shop'] = await jsonOf(box, 'logs shop');
  await Promise.all([cell.stop(), server.stop()]);
  return outputs;
}

test.for(RELEASES)('--json has every field that it had in %s', WITH_BUILD, async (commit, context) => {
  const { program } = await released(context, commit);
  const before = await outputsIn(running(unpacked(commit), program), commit);
  const after = await outputsIn(unpacked(commit), commit);
  const lost = Object.keys(before).flatMap((command) => lostFields(before[command], after[command], `${command}: `));
  expect(lost).toEqual([]);
});
