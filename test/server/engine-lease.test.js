import { expect, test } from 'vitest';
import { all, idle, put, rig, watch } from './engine-rig.js';

async function pair() {
  const cluster = rig({ shared: true });
  return { ...cluster, leader: await cluster.started(), standby: await cluster.started() };
}

test('a second server stands by for as long as the first renews, whatever the wall clock does', async () => {
  const { leader, standby, pass } = await pair();
  standby.clock.wallOffsetMs = leader.clock.wallOffsetMs = 3_600_000;
  await pass(10_000);
  expect([leader.heard, standby.heard, standby.loads]).toEqual([['serving'], [], 0]);
  await expect(standby.engine.read(all)).rejects.toMatchObject({
    message: expect.stringMatching(/standby/),
    maybeDone: false,
  });
});

test('a standby takes over from a silent leader within 4 s, and only after that one has stopped answering', async () => {
  const { leader, standby, pass } = await pair();
  await leader.engine.execute(put('a', 1));
  leader.frozen = true;
  for (let ms = 0; ms < 4000 && !standby.engine.isServing; ms += 50) await pass(50);
  expect(() => leader.engine.assertServing()).toThrow(/lapsed/);
  expect(await standby.engine.read(all)).toEqual({ a: 1 });
});

test('a leader that stops hands over at once', async () => {
  const { leader, standby, pass } = await pair();
  await leader.engine.stop();
  await pass(250);
  expect(standby.engine.isServing).toBe(true);
});

test('a server that starts after its forerunner died resolves only when it serves', async () => {
  const { started } = rig({ shared: true });
  (await started()).frozen = true;
  expect((await started()).engine.isServing).toBe(true);
});

test('a leader that wakes after a takeover answers nothing, sends no commit, and stands by', async () => {
  const { leader, standby, pass } = await pair();
  const commits = leader.hold('commit');
  const landed = watch(leader.engine.execute(put('landed', 1)));
  await idle();
  commits[0].run();
  leader.frozen = true;
  await pass(4000);
  await standby.engine.execute(put('newer', 1));

  commits[0].resolve();
  const calls = [watch(leader.engine.read(all)), watch(leader.engine.execute(put('stale', 1)))];
  await idle();
  leader.frozen = false;
  await pass(1500);
  expect(landed).toMatchObject({ is: 'rejected', maybeDone: true });
  expect(calls).toMatchObject(Array(2).fill({ is: 'rejected', maybeDone: false }));
  expect([commits.length, leader.heard]).toEqual([1, ['serving', 'interrupted']]);
  expect(() => leader.engine.assertServing()).toThrow(/standby/);
});

test('the lease counts from when its renewal was sent, not from the answer', async () => {
  const { leader, standby, pass } = await pair();
  const renewals = leader.hold('renew');
  await pass(200);
  const renewed = renewals[0].run();
  await pass(4000);
  await standby.engine.execute(put('newer', 1));
  renewals[0].resolve(renewed);
  await idle();
  const read = watch(leader.engine.read(all));
  await pass(50);
  expect(read.is).toBe('pending');
  renewals[1].finish();
  await idle();
  expect(read.is).toBe('rejected');
});

test('a lone leader that stalled goes on after a renewal, without a reload', async () => {
  const { started, pass } = rig({ shared: true });
  const leader = await started();
  leader.frozen = true;
  await pass(5000);
  const calls = [watch(leader.engine.read(all)), watch(leader.engine.execute(put('a', 1)))];
  await idle();
  expect(calls).toMatchObject(Array(2).fill({ is: 'pending' }));
  leader.frozen = false;
  await pass(50);
  expect(calls).toMatchObject(Array(2).fill({ is: 'resolved' }));
  expect([leader.loads, leader.heard]).toEqual([1, ['serving', 'a']]);
});

test('an idle leader rides out a failed renewal, stops when they all fail, and returns unaided', async () => {
  const { started, pass } = rig({ shared: true });
  const leader = await started();
  const down = () => Promise.reject(new Error('connection refused'));
  leader.intercept = { renew: down, look: down };
  await pass(1000);
  expect(await leader.engine.read(all)).toEqual({});
  await pass(3000);
  await expect(leader.engine.read(all)).rejects.toThrow(/connection refused/);
  leader.intercept = {};
  await pass(2000);
  expect(leader.heard).toEqual(['serving', 'interrupted', 'serving']);
});

test('a server that cannot load gives the lease back', async () => {
  const { addServer, database } = rig({ shared: true });
  const server = addServer();
  server.intercept.load = () => Promise.reject(new Error('a row is damaged'));
  await expect(server.engine.start()).rejects.toThrow('a row is damaged');
  expect(database.holder).toBeUndefined();
});

test('a server that lost the lease while it loaded does not serve that state', async () => {
  const { addServer, started, pass } = rig({ shared: true });
  const slow = addServer();
  const loads = slow.hold('load');
  const starting = watch(slow.engine.start());
  await idle();
  slow.frozen = true;
  await started();
  slow.frozen = false;
  await pass(50);
  loads[0].finish();
  await pass(1500);
  expect([starting.is, slow.heard]).toEqual(['resolved', []]);
});

/** Lets time pass until the standby serves, and gives how long that took. The two must never both answer. */
async function takeover({ leader, standby, pass }) {
  let ms = 0;
  for (; ms < 5000 && !standby.engine.isServing; ms += 50) await pass(50);
  expect(() => leader.engine.assertServing()).toThrow();
  return ms;
}

/** Each renewal reaches the database at once, and its answer takes that long. */
function slowRenewals({ intercept, clock }, delayMs) {
  intercept.renew = (run) => new Promise((resolve) => clock.after(delayMs, resolve.bind(null, run())));
}

test.each([0, 50, 100, 150])('a leader that dies %i ms after a renewal is replaced within 1.2 s', async (ms) => {
  const cluster = await pair();
  await cluster.pass(1000 + ms);
  cluster.leader.frozen = cluster.leader.disconnected = true;
  expect(await takeover(cluster)).toBeLessThanOrEqual(1200);
});

test('a leader whose sessions were closed may be alive, so the longer lease that it asked for is waited out', async () => {
  const cluster = await pair();
  slowRenewals(cluster.leader, 800);
  await cluster.pass(3000);
  cluster.leader.hold('renew');
  cluster.leader.disconnected = true;
  expect(await takeover(cluster)).toBeGreaterThan(2000);
});

test('a leader stops trusting a long lease once it has sent for a short one', async () => {
  const cluster = await pair();
  const { leader, database, pass } = cluster;
  slowRenewals(leader, 800);
  await pass(3000);
  leader.intercept.renew = (run) => (run() && database.durationMs === 1000 ? new Promise(() => {}) : true);
  while (database.durationMs > 1000) await pass(50);
  leader.disconnected = true;
  expect(await takeover(cluster)).toBeLessThanOrEqual(1200);
});

test('a connected leader that pauses for 2.5 s keeps its place, and fails no call or health check', async () => {
  const { leader, standby, pass } = await pair();
  await pass(1000);
  leader.frozen = true;
  await pass(2500);
  const calls = [watch(leader.engine.confirmServing()), watch(leader.engine.execute(put('a', 1)))];
  await idle();
  expect(calls).toMatchObject(Array(2).fill({ is: 'pending' }));
  leader.frozen = false;
  await pass(5000);
  expect(calls).toMatchObject(Array(2).fill({ is: 'resolved' }));
  expect([leader.heard, standby.heard]).toEqual([['serving', 'a'], []]);
});

test('a leader whose renewals take 1.2 s each holds its lease all the time', async () => {
  const { leader, standby, pass } = await pair();
  await pass(1000);
  slowRenewals(leader, 1200);
  await pass(3000);
  for (let ms = 0; ms < 15_000; ms += 50) {
    leader.engine.assertServing();
    await pass(50);
  }
  expect([leader.heard, standby.heard]).toEqual([['serving'], []]);
});
