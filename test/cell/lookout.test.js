// The alert that a cell posts for a server that is down. test/rehearsal has it with real machines.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Lookout } from '../../src/cell/lookout.js';
import { webhook } from '../problems/support.js';
import { Process, Time } from '../simulator/time.js';
import { sandbox } from '../support/cluster.js';

async function onDuty() {
  const [{ folder }, hook, time, warnings] = [sandbox(), await webhook(), new Time(), []];
  const logger = { warn: (_, message) => warnings.push(message) };
  function start() {
    const lookout = new Lookout({ folder, cellId: 'b', clock: new Process(time).clock, logger });
    onTestFinished(() => lookout.close());
    return lookout;
  }
  const lookout = start();
  lookout.welcomed();
  lookout.assign({ webhook: hook.url, afterMs: 20_000 });
  const told = () => expect.poll(async () => (await time.runFor(1000), hook.messages.map(({ state }) => state)));
  return { lookout, start, hook, time, told, warnings, file: join(folder, 'lookout.json') };
}

test('a restart of the server is not posted, and an outage is, once, with its end', async () => {
  const { lookout, hook, time, told } = await onDuty();
  lookout.unlinked('a restart');
  await time.runFor(19_000);
  lookout.welcomed();
  lookout.assign({ webhook: hook.url, afterMs: 20_000 });
  await time.runFor(60_000);
  lookout.unlinked('it fell silent');
  await told().toEqual(['open']);
  await time.runFor(600_000);
  lookout.welcomed();
  await told().toEqual(['open', 'resolved']);
  const about = { kind: 'server-unreachable', id: 'server-unreachable:b', severity: 'critical' };
  expect(hook.messages).toMatchObject([{ ...about, text: expect.stringContaining('it fell silent') }, about]);
});

test('the duty and the all-clear outlast restarts of the cell, and a webhook that is down', async () => {
  const { lookout, start, hook, time, told, warnings, file } = await onDuty();
  lookout.close();
  hook.status = 503;
  const second = start();
  await expect.poll(async () => (await time.runFor(5000), warnings.length)).toBeGreaterThan(1);
  hook.status = 200;
  await told().toEqual(['open']);
  await expect.poll(() => readFileSync(file, 'utf8')).toContain('posted');
  second.close();
  start().welcomed();
  await told().toEqual(['open', 'resolved']);
  await expect.poll(() => existsSync(file)).toBe(false);
});

test('a cell that was relieved keeps no webhook, and one whose file is damaged starts', async () => {
  const { lookout, start, warnings, file } = await onDuty();
  lookout.assign(undefined);
  expect(existsSync(file)).toBe(false);
  writeFileSync(file, '{');
  start();
  expect(warnings).toEqual([expect.stringContaining('not JSON')]);
});
