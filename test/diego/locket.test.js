import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { revokeCredentials } from '../../src/api/identity.js';
import { onPostgres } from '../failover/servers.js';
import { ROOT, sandbox } from '../support/cluster.js';
import { sharedPostgres } from '../support/postgres.js';
import { secureServer, statusOf } from '../support/secure-cluster.js';
import { addressOf, aLock, DONE, LOCKET, locketOf, openedBy } from './support.js';

const postgresFor = sharedPostgres(afterAll);

test("Locket's calls get the real Locket's answers", async () => {
  const text = readFileSync(join(ROOT, 'test/recorded/locket/conversation.json'), 'utf8');
  const steps = JSON.parse(text.replace(/\$repeat\((.+?),(\d+)\)/g, (_, part, times) => part.repeat(times)));
  const locket = await locketOf(await sandbox().server(...LOCKET));
  for (const [at, { note, call, request, eventually, expect: recorded }] of steps.entries()) {
    // No BBS ran beside the real Locket.
    const ask = async () => {
      const answer = await locket.call(call, request);
      return answer.code ? answer : { resources: answer.resources.filter(({ key }) => key !== 'bbs') };
    };
    // Where that passes on its database's error, skep names the limit.
    const tooLong = { code: 'INVALID_ARGUMENT', message: expect.stringMatching(/is longer than \d+ characters/) };
    const wanted = recorded.message === 'sql-bad-request' ? tooLong : recorded;
    if (eventually) await expect.poll(ask).toEqual(wanted);
    else expect(await ask(), `step ${at}: ${note ?? call}`).toEqual(wanted);
  }
});

test('an admin may lock and a reader may look, until their credentials are revoked', async () => {
  const server = await secureServer(sandbox(), [...LOCKET, '--bbs-listen', '127.0.0.1:0']);
  const as = async (role, name) => locketOf(server, (await server.identity(role, name)).tls);
  const [rep, reader, cell] = [await as('admin', 'rep'), await as('reader'), await as('cell')];
  const stranger = await locketOf(server, server.stranger().tls);

  expect(await rep.call('Lock', aLock('a', 'one'))).toEqual(DONE);
  expect((await reader.call('FetchAll', { type_code: 1 })).resources).toMatchObject([
    { key: 'a', owner: 'one' },
    { key: 'bbs', owner: expect.stringContaining(hostname()), type: 'lock' },
  ]);
  const denied = { code: 'PERMISSION_DENIED', message: 'a reader may not do this' };
  expect(await reader.call('Lock', aLock('b', 'one'))).toEqual(denied);
  expect(await reader.call('Release', { key: 'a', owner: 'one' })).toEqual(denied);
  expect(await cell.call('Fetch', { key: 'a' })).toMatchObject({ code: 'PERMISSION_DENIED' });
  expect(await stranger.call('Fetch', { key: 'a' })).toEqual({
    code: 'UNAUTHENTICATED',
    message: expect.stringContaining('--ca-file'),
  });

  const urls = [`https://${await addressOf(server, '--bbs-listen')}`];
  expect([await statusOf({ ...server.admin(), urls }), await statusOf({ ...server.stranger(), urls })]).toEqual([
    200, 401,
  ]);

  await server.call(revokeCredentials, { role: 'admin', name: 'rep' });
  await expect
    .poll(() => rep.call('Lock', aLock('a', 'one')))
    .toEqual({ code: 'UNAUTHENTICATED', message: expect.stringContaining('have been revoked') });
});

test('a standby keeps its ports closed, and takes over the locks with their whole TTL', async (context) => {
  const box = sandbox();
  const { flags } = await onPostgres(box, await postgresFor(context));
  const start = (name, ...more) => box.server(...flags, ...more, '--data-dir', join(box.folder, name));
  const first = await start('first', ...LOCKET);
  const locket = await locketOf(first);
  const address = (await addressOf(first)).replace('127.0.0.1', '127.0.0.2');
  const second = await start('second', '--locket-listen', address);
  const socket = connect({ host: '127.0.0.2', port: address.split(':')[1] });
  onTestFinished(() => void socket.destroy());
  await expect(once(socket, 'connect')).rejects.toMatchObject({ code: 'ECONNREFUSED' });

  expect(await locket.call('Lock', aLock('odd \0 key', 'one'))).toEqual(DONE);
  // The failover alone takes longer than this.
  expect(await locket.call('Lock', aLock('short', 'one', 2))).toEqual(DONE);
  await first.stop('SIGKILL');
  const next = await locketOf(second);
  expect(openedBy(second, '--locket-listen')).toEqual([address]);
  expect(await next.call('Lock', aLock('odd \0 key', 'two'))).toMatchObject({ message: 'lock-collision' });
  await expect.poll(() => next.call('Lock', aLock('short', 'two'))).toEqual(DONE);
  const lines = second.output.stderr.match(/^{.*/gm).map((line) => JSON.parse(line));
  const timeOf = (message) => new Date(lines.find(({ msg }) => msg === message).time).getTime();
  expect(timeOf('a lock or presence expired') - timeOf('serving')).toBeGreaterThanOrEqual(2000);
});

test.each([
  [['--auctioneer-url', 'https://127.0.0.1:1'], '--auctioneer-url needs --locket-listen'],
  [[...LOCKET, '--auctioneer-url', '127.0.0.1:1'], 'Write a URL such as'],
  [['--locket-listen', '127.0.0.1:8889'], 'each need a port of their own'],
  [['--locket-listen', ':8891'], 'listens on loopback only'],
])('a server refuses %j', async (flags, message) => {
  const box = sandbox();
  const { code, stderr } = await box.skep(['server', '--insecure', '--data-dir', join(box.folder, 's'), ...flags]);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining(message)]);
});
