// Types the commands of docs/guides/production.md, under steady writes, and reports what each step costs.
//
// Real: the commands, all of `setup`, `setup --restore` and `upgrade` on the laptop, the scripts that they send to a
// machine, the release archive, the daemons, runc, buildah, npm, WireGuard, nftables, restic, PostgreSQL and Redis.
//
// What stands in for what:
// - Namespaces for machines (machine.js), and `nsenter` for ssh and sshd (ssh.js).
// - installer.js for `skep install`, and test/router/service-manager.py for systemd, whose store of sockets it has.
//   So no unit, user, package or way back from a failed upgrade is tried here: test/machine has those, in a guest.
// - This build under another id for the next release. test/releases upgrades from the last one.
// - Debian's registry for Docker Hub, with images made from this machine's Node and Debian's PostgreSQL and Redis under
//   the example's tags, and this repository's `node_modules` for npm's registry (images.js).
// - Pebble for Let's Encrypt, SeaweedFS for S3, an HTTPS server for the chat, and /etc/hosts for DNS (internet.js).
//
// REHEARSAL_LOG names a file that gets each command, its output and each alert as they come.
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { isolated } from '../containers/isolated.js';
import { hasStandInPeers } from '../containers/stand-ins.js';
import { edgePeer } from '../router/peers.js';
import { sandbox } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { HAS_STORAGE } from '../volumes/storage.js';
import { customersOf } from './customers.js';
import { readGuide } from './guide.js';
import { BUILDAH, installerOn } from './installer.js';
import { startInternet } from './internet.js';
import { openLaptop } from './laptop.js';
import { log } from './log.js';
import { rentMachine } from './machine.js';
import { PATIENTLY, readerOf } from './reader.js';

const LIMIT_MS = 1_800_000;
/** With these sizes, placement puts the database where the guide has it: on b, then c, then d. */
const MEMORY_MB = { a: 3072, b: 16_384, c: 8192, d: 6144, e: 4096, f: 4096 };
const NO_HARM = { failed: [], lost: [] };

async function setTheStage(context) {
  const hasPrograms = ['wg', 'wireguard-go', 'conntrack', 'getfattr', 'npm'].every(findOnPath);
  needPeer(context, hasPrograms && HAS_STORAGE && hasStandInPeers() && existsSync(BUILDAH), 'run each of .ci/peers');
  const python = execFileSync(edgePeer(context, 'python3'), ['-c', 'import sys; print(sys.executable, end="")']);
  const [box, machines] = [sandbox(), new Map()];
  const [laptop, internet] = await Promise.all([openLaptop(box, machines), startInternet(context, box)]);
  const customers = customersOf(internet);
  const [{ files, commands }, database] = ['production.md', 'database.md'].map(readGuide);
  for (const [heading, lines] of database.commands) commands.set(heading, lines);
  const reader = readerOf(commands, laptop, customers);
  const { AWS_ACCESS_KEY_ID: keyId, AWS_SECRET_ACCESS_KEY: key } = internet.s3Keys;
  for (const [name, text] of Object.entries(files))
    laptop.write(name, text.replace('YOUR_KEY_ID', keyId).replace('YOUR_SECRET_KEY', key));
  // A report that came due while the database is lost would fail, and its problem would stay until the next night.
  laptop.edit('compose.yaml', 'schedule: 30 2 ', `schedule: 30 ${(new Date().getUTCHours() + 12) % 24} `);
  onTestFinished(() => {
    console.log(reader.table());
    for (const one of machines.values()) for (const [role, text] of one.logs()) log(`${role} on ${one.name}:\n${text}`);
  });

  async function rent(name) {
    const machine = await rentMachine(box, internet, name);
    machines.set(name, { ...machine, ...installerOn(machine, { python, memoryMb: MEMORY_MB[name] }) });
    return machine;
  }
  return {
    ...{ ...reader, laptop, internet, customers, machines, commands, rent },
    planned: async (heading, act) => expect.soft(await reader.step(heading, act), heading).toEqual(NO_HARM),
    greeting: async () => (await customers.call('GET', '/')).greeting,
    databaseCell: async () => (await laptop.json('volume list')).find(({ state }) => state === 'in-use').cellId,
    /** The states of the messages about a problem, whether it leads a message or follows. */
    told: (isIt) => internet.alerts.filter((one) => [one, ...one.related].some(isIt)).map(({ state }) => state),
  };
}

async function goLive({ planned, type, rent, internet, customers, told, greeting, databaseCell }) {
  for (const name of ['a', 'b', 'c']) internet.shopAddresses.add((await rent(name)).address);
  await planned('Set up the machines');
  expect(told(({ kind }) => kind === 'test')).toEqual(['open']);
  await planned('Deploy', (heading) => type(heading).then(customers.start));
  expect([await greeting(), await databaseCell()]).toEqual(['Welcome to the shop', 'b']);
}

async function deployChanges({ planned, type, laptop, customers, greeting }) {
  laptop.edit('app/web.js', 'Welcome to', 'Hello from');
  await planned('Deploy a change');
  expect(await greeting()).toBe('Hello from the shop');

  laptop.edit('app/web.js', './queue.js', './qeue.js');
  await planned('Deploy a broken change', async (heading) =>
    expect(await type(heading, { code: 1 })).toContain('qeue'),
  );
  expect(await greeting()).toBe('Hello from the shop');

  await planned('Roll back');
  expect(await greeting()).toBe('Welcome to the shop');

  laptop.edit('secrets.env', /(?<=RECEIPT_KEY=).*/, 'a-new-key');
  await planned('Change a secret');
  const { id, receipt } = await customers.call('POST', '/orders?item=tea');
  expect(receipt).toBe(createHmac('sha256', 'a-new-key').update(id).digest('hex'));
}

/** Resolves to when the last backup began. */
async function maintain({ step, planned, type, laptop, internet, databaseCell }) {
  const { failed, lost } = await step("Drain the database's machine");
  const events = (await laptop.type('skep events shop/db --json')).output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const timeOf = (wanted) => Date.parse(events.findLast(({ type }) => type === wanted).time);
  // The other cells learn of the new instance a moment after the server.
  const [beganMs, backMs] = [timeOf('volume-move-began'), timeOf('instance-running') + 1000];
  const outside = failed.filter(({ sentMs, endedMs }) => endedMs < beganMs || sentMs > backMs);
  expect.soft({ failed: outside, lost }).toEqual(NO_HARM);
  expect(await databaseCell()).toBe('c');

  await laptop.installNextRelease();
  await planned('Upgrade skep', async (heading) => expect(await type(heading)).toMatch(/-next runs on .*@a.*@b.*@c/));
  await planned('Restart the server', async (heading) => {
    await type(heading);
    await expect.poll(() => laptop.json('problems'), PATIENTLY).toEqual([]);
  });

  let backupMs;
  await planned('Check the backups', async (heading) => {
    expect(await type(heading)).toMatch(/Backed up shop\/db[^]*[1-9]\d* orders were placed/);
    expect(await type('Use psql')).toMatch(/count \n-+\n +[1-9]/);
    expect(laptop.read('shop.dump')).toMatch(/^PGDMP/);
    backupMs = Date.now();
    await type('Back up');
  });
  const kinds = () => internet.alerts.map(({ state, kind }) => `${state} ${kind}`);
  await expect.poll(kinds, PATIENTLY).toContain('resolved deploy-failed');
  expect.soft(kinds()).toEqual(['open test', 'open deploy-failed', 'resolved deploy-failed']);
  return backupMs;
}

async function loseMachines({ step, type, rent, machines, laptop, internet, told, databaseCell }, backupMs) {
  const alerted = [];
  const status = async () => (await laptop.type('skep status shop')).output;
  /** Nobody types before the alert has come, and DNS changes last. Resolves to the lost writes. */
  async function lose(heading, name, replacement, isIt = (one) => one.cellId === name && /^cell-/.test(one.kind)) {
    const { lost } = await step(heading, async () => {
      await machines.get(name).destroy();
      const { address } = await rent(replacement);
      await expect.poll(() => told(isIt), PATIENTLY).toEqual(['open']);
      // Placement avoids a cell on which instances are starting, and might restore the database beside the server.
      if (name === 'c') await expect.poll(status, PATIENTLY).not.toMatch(/\bstarting\b/);
      await type(heading);
      internet.shopAddresses.add(address).delete(machines.get(name).address);
    });
    alerted.push(isIt);
    return lost;
  }

  expect.soft(await lose('A machine without volumes', 'b', 'd')).toEqual([]);
  const lost = await lose("The database's machine", 'c', 'e');
  expect.soft(lost.filter(({ endedMs }) => endedMs < backupMs)).toEqual([]);
  expect([lost.length > 0, await databaseCell()]).toEqual([true, 'd']);
  expect.soft(await lose("The server's machine", 'a', 'f', ({ kind }) => kind === 'server-unreachable')).toEqual([]);
  // A restored server may repeat an all-clear.
  for (const isIt of alerted) await expect.poll(() => told(isIt).join(), PATIENTLY).toMatch(/^open(,resolved)+$/);
}

async function expectAllWell({ laptop, customers, commands, greeting }) {
  await expect.poll(() => laptop.json('problems'), PATIENTLY).toEqual([]);
  expect([await greeting(), [...commands.keys()]]).toEqual(['Welcome to the shop', []]);
  const context = JSON.parse((await laptop.type('cat "$XDG_STATE_HOME"/skep/contexts/*.json')).output);
  expect(context.machines).toEqual(['f', 'd', 'e'].map((name) => `root@${name}.example.com`));
  expect(
    (await laptop.type('SKEP_CREDENTIALS=ci.json skep status shop --server https://f.example.com:8889')).code,
  ).toBe(0);
  customers.stop();
  const unconfirmed = async () => (await customers.call('GET', '/orders')).filter((one) => !one.confirmed_at).length;
  await expect.poll(unconfirmed, PATIENTLY).toBe(0);
}

function defineTest() {
  test('the production guide does what it says', { timeout: LIMIT_MS }, async (context) => {
    const stage = await setTheStage(context);
    await goLive(stage);
    await deployChanges(stage);
    await loseMachines(stage, await maintain(stage));
    await expectAllWell(stage);
  });
}

isolated(import.meta, defineTest, LIMIT_MS);
