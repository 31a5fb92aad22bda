import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { renewOnce } from '../../src/client/identity/enrolment.js';
import { sandbox } from '../support/cluster.js';
import { cellArgs, secureServer, statusOf } from '../support/secure-cluster.js';

const DAY_MS = 86_400_000;
const { signal } = new AbortController();

/** The environment of processes whose wall clock is off by as many days as were last `set`. */
function wrongClock(box, days) {
  const [file, script] = [join(box.folder, 'offset'), join(box.folder, 'clock.cjs')];
  const offset = `Number(require('fs').readFileSync(${JSON.stringify(file)}, 'utf8'))`;
  writeFileSync(script, `const { now } = Date; Date.now = () => now() + ${offset};`);
  const set = (days) => writeFileSync(file, String(days * DAY_MS));
  set(days);
  return { env: { NODE_OPTIONS: `--require ${script}` }, set };
}

async function restartedWith(clock, days, server) {
  await server.stop();
  clock.set(days);
  return server.restart();
}

const isValidNow = ({ tls }) => {
  const { validFrom, validTo } = new X509Certificate(tls.cert);
  return Date.parse(validFrom) < Date.now() && Date.now() < Date.parse(validTo);
};

test('a start 40 days ahead locks nobody out, not even those who renewed meanwhile', async () => {
  const box = sandbox();
  const clock = wrongClock(box, 0);
  const server = await secureServer(box, [], clock);
  const [cell, reader] = [await server.identity('cell'), await server.identity('reader', 'ann', 365 * DAY_MS)];

  const ahead = await restartedWith(clock, 40, server);
  expect([await statusOf(server.admin()), await statusOf(reader)]).toEqual([200, 200]);
  const renewed = await renewOnce(cell, signal);
  expect(isValidNow(renewed)).toBe(false);

  await restartedWith(clock, 0, ahead);
  expect([await statusOf(server.admin()), await statusOf(reader)]).toEqual([200, 200]);
  expect(isValidNow(server.admin())).toBe(true);
  expect(isValidNow(await renewOnce(renewed, signal))).toBe(true);
});

test('a cluster that was founded 40 days ahead works once the clock is set, with no restart', async () => {
  const box = sandbox();
  const clock = wrongClock(box, 40);
  const server = await secureServer(box, [], clock);
  const token = await server.token();
  const first = await box.daemon(cellArgs(box, 'a', '--server', server.url, '--join-token', token), clock);
  await first.stop();

  clock.set(0);
  await box.daemon(cellArgs(box, 'a'));
  await expect.poll(async () => (await box.skep(['cells'])).stdout, { timeout: 30_000 }).toMatch(/^a .*ready/m);
  await expect.poll(() => isValidNow(server.admin()), { timeout: 30_000 }).toBe(true);

  // What was granted or revoked in the future must not outrank what is done now.
  expect((await box.skep(['credentials', 'revoke', 'cell/a', '--yes'])).code).toBe(0);
  const refused = await box.skep([
    'cell',
    ...cellArgs(box, 'a', '--data-dir', join(box.folder, 'b')).slice(1),
    '--server',
    server.url,
    '--join-token',
    token,
  ]);
  expect(refused.stderr).toContain('revoked after this join token was made');
  expect(isValidNow(await server.identity('cell', 'a'))).toBe(true);
});

test('a server that is a year behind shortens no certificate', async () => {
  const box = sandbox();
  const clock = wrongClock(box, 0);
  const server = await secureServer(box, [], clock);
  const cell = await server.identity('cell');
  const behind = await restartedWith(clock, -365, server);
  const renewed = await renewOnce(cell, signal);
  expect([isValidNow(renewed), isValidNow(server.admin())]).toEqual([true, true]);
  await restartedWith(clock, 0, behind);
  expect(isValidNow(await renewOnce(renewed, signal))).toBe(true);
});

test('certificates that the first release cached under a wrong clock are not used', async () => {
  const box = sandbox();
  const server = await secureServer(box);
  await server.stop();
  const file = join(server.dataDir, 'server-certificates.json');
  const { version, hosts, ec, rsa } = JSON.parse(readFileSync(file, 'utf8'));
  writeFileSync(file, JSON.stringify({ version, hosts, ec, rsa }));
  await server.restart();
  expect(JSON.parse(readFileSync(file, 'utf8')).ec.cert).not.toBe(ec.cert);
});
