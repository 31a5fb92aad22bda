// Engines on a fake clock and a fake database, whose every answer a test can hold back or turn into a failure.
import * as z from 'zod';
import { accept } from '../../src/core/decision.js';
import { Table } from '../../src/core/state/table.js';
import { Engine } from '../../src/server/engine/engine.js';

export const notes = new Table('note', z.number());
export const put = (key, value, effects) => (state) => accept([notes.put(state, key, value)], effects);
export const all = (state) => Object.fromEntries(notes.all(state));

/** Lets everything run that needs no time to pass. */
export async function idle() {
  for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
}

/** A promise's fate, to be looked at without waiting for it. */
export function watch(promise) {
  const fate = { is: 'pending' };
  promise.then(
    (value) => Object.assign(fate, { is: 'resolved', value }),
    ({ message, maybeDone }) => Object.assign(fate, { is: 'rejected', message, maybeDone }),
  );
  return fate;
}

function fakeClock() {
  const timers = new Set();
  const clock = {
    ms: 0,
    wallOffsetMs: 0,
    monotonicMs: () => clock.ms,
    nowNs: () => BigInt(clock.ms + clock.wallOffsetMs) * 1_000_000n,
    after(delayMs, callback) {
      const timer = { atMs: clock.ms + delayMs, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    fireDue() {
      for (const timer of [...timers]) if (timer.atMs <= clock.ms && timers.delete(timer)) timer.callback();
    },
  };
  return clock;
}

export function rig({ shared = false } = {}) {
  const database = { rows: new Map(), commits: [], epoch: 0, beat: 0, holder: undefined, durationMs: 0 };
  const servers = [];

  function addServer(controllers = []) {
    const server = { clock: fakeClock(), heard: [], errors: [], loads: 0, frozen: false, intercept: {} };
    let epoch = shared ? -1 : 0;
    // `intercept.NAME` gets the operation as a function, to run when and if it likes.
    const operation =
      (name, perform) =>
      async (...args) => {
        const run = () => perform(...args);
        return server.intercept[name] ? server.intercept[name](run) : run();
      };
    const election = {
      look: operation('look', () => {
        const { beat, holder, durationMs } = database;
        return { beat: String(beat), isFree: !holder || holder === server, durationMs };
      }),
      take: operation('take', (beat, durationMs) => {
        if (beat !== String(database.beat)) return false;
        Object.assign(database, {
          epoch: (epoch = database.epoch + 1),
          beat: database.beat + 1,
          holder: server,
          durationMs,
        });
        return true;
      }),
      renew: operation('renew', (durationMs) => {
        if (epoch !== database.epoch) return false;
        Object.assign(database, { beat: database.beat + 1, durationMs });
        return true;
      }),
      isHolderConnected: operation('isHolderConnected', () => !database.holder?.disconnected),
      release: operation('release', () => void (database.holder === server && (database.holder = undefined))),
    };
    const commit = operation('commit', (writes, sentInEpoch) => {
      if (sentInEpoch !== database.epoch) throw new Error('fenced');
      database.commits.push(writes.map(({ key }) => key));
      for (const write of writes) database.rows.set(write.key, write);
    });
    const load = operation('load', () => [...database.rows.values()].filter(({ value }) => value !== undefined));
    const store = {
      election: shared ? election : undefined,
      commit: (writes) => commit(writes, epoch),
      async *load() {
        server.loads++;
        yield await load();
      },
    };
    const logger = (server.logger = {
      debug() {},
      info() {},
      warn() {},
      error: (fields) => server.errors.push(fields),
    });
    const { clock, heard } = server;
    server.engine = new Engine({
      store,
      clock,
      logger,
      controllers,
      newGuid: () => 'guid',
      defer: setImmediate,
      random: () => 0,
    });
    server.engine.listen({
      serving: () => heard.push('serving'),
      interrupted: () => heard.push('interrupted'),
      committed(applied) {
        for (const { changes, effects } of applied) heard.push(...changes.map(({ key }) => key), ...effects);
      },
    });
    /** Holds back each such operation. The list gains `{ run, resolve, reject, finish }` for each. */
    server.hold = (name) => {
      const held = [];
      server.intercept[name] = (run) =>
        new Promise((resolve, reject) => held.push({ run, resolve, reject, finish: () => resolve(run()) }));
      return held;
    };
    servers.push(server);
    return server;
  }

  /** Time passes for a frozen server too, but its timers wait. */
  async function pass(ms) {
    await idle();
    for (let passed = 0; passed < ms; passed += 50) {
      for (const { clock } of servers) clock.ms += 50;
      for (const { clock, frozen } of servers) if (!frozen) clock.fireDue();
      await idle();
    }
  }

  async function started(controllers) {
    const server = addServer(controllers);
    const starting = watch(server.engine.start());
    for (await idle(); starting.is === 'pending';) await pass(50);
    return server;
  }

  return { database, addServer, started, pass };
}
