import { EventEmitter } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LINK_VERSION } from '../../src/api/link.js';
import { desireLrp } from '../../src/core/lrps/desired.js';
import { desireTask } from '../../src/core/tasks/tasks.js';
import { linkOver } from '../../src/platform/link/link.js';
import { linksRig } from '../server/links-rig.js';
import { aCell, anLrp, aTask, NETWORK, OUTCOME } from '../support/world.js';
import { damagedBytes, fuzz, reshaped } from './damage.js';

const WINDOW_BYTES = 256 * 1024;
const TIMELESS = { clock: { after: () => () => {} }, silentHeartbeats: 3 };
const streamFrame = (type, payload = '') => Buffer.concat([Buffer.of(type, 0, 0, 0, 1), Buffer.from(payload)]);

test('any frames leave a link open or close it once, and no stream holds more than its window', () => {
  const binary = damagedBytes(
    streamFrame(0, '{"kind":"logs"}'),
    streamFrame(1, 'x'.repeat(100_000)),
    streamFrame(2),
    streamFrame(3, [0, 1, 0, 0]),
    streamFrame(4, 'gone'),
  );
  const frame = fc.oneof(
    { weight: 6, arbitrary: fc.tuple(binary, fc.constant(true)) },
    { weight: 1, arbitrary: fc.tuple(damagedBytes('[]', '[{"kind":"welcome"}]'), fc.constant(false)) },
  );
  return fuzz(300, fc.array(frame, { maxLength: 12 }), async (frames) => {
    const socket = Object.assign(new EventEmitter(), { send: (_, sent) => sent?.(), terminate() {} });
    const [streams, closings] = [[], []];
    const handlers = { message() {}, stream: (_, stream) => streams.push(stream), closed: (why) => closings.push(why) };
    const link = linkOver(socket, handlers, TIMELESS);
    streams.push(link.openStream({}));
    streams[0].write(Buffer.alloc(WINDOW_BYTES + 1));
    for (const [bytes, isBinary] of frames) socket.emit('message', bytes, isBinary);
    expect(Math.max(...streams.map(({ readableLength }) => readableLength))).toBeLessThanOrEqual(WINDOW_BYTES);
    link.close('done');
    expect([closings.length, streams.every(({ destroyed }) => destroyed)]).toEqual([1, true]);
  });
});

test("no message from a cell makes a decision fail, or interrupts the server's service", () => {
  const instance = { id: 'guid', subject: { kind: 'instance', processGuid: 'web', index: 0, domain: 'test' } };
  const task = { id: 'job.0.0', subject: { kind: 'task', taskGuid: 'job' } };
  const reports = [instance, { ...instance, id: 'other' }, task].flatMap((container) => [
    {
      ...container,
      state: 'running',
      network: { ...NETWORK, ports: [{ containerPort: 1, hostPort: 2 }] },
      routable: true,
    },
    { ...container, state: 'completed', outcome: { ...OUTCOME, exitCode: 1, lastLines: ['bye'] } },
    { ...container, state: 'completed', outcome: { ...OUTCOME, failed: true, retryable: true } },
  ]);
  const messages = reshaped(
    ...reports.map((report) => ({ kind: 'report', report })),
    ...[[], reports, reports.slice(3)].map((containers) => ({ kind: 'inventory', containers })),
    { kind: 'leaving' },
  );
  const hello = reshaped({
    kind: 'hello',
    version: LINK_VERSION,
    cell: aCell('a'),
    containers: [reports[0]],
    mark: '1/0/guid',
  });
  return fuzz(100, hello, fc.array(messages, { minLength: 6, maxLength: 12 }), async (greeting, all) => {
    const { connect, engine, server } = await linksRig();
    let cell = await connect('a');
    await engine.execute((state, context) => desireLrp(state, anLrp('web'), context));
    await engine.execute((state, context) =>
      desireTask(state, { taskGuid: 'job', domain: 'test', definition: aTask() }, context),
    );
    for (const message of all) {
      if (cell.closedBy) cell = await connect('a');
      cell.say(message);
    }
    await connect('a', greeting);
    expect([server.errors.filter(({ cause }) => cause), server.heard.includes('interrupted')]).toEqual([[], false]);
  });
});

test('the end that opens streams takes none, so a peer cannot make it queue refusals without bound', () => {
  const socket = Object.assign(new EventEmitter(), { send() {}, terminate() {} });
  const closings = [];
  linkOver(socket, { message() {}, closed: (why) => closings.push(why) }, TIMELESS);
  socket.emit('message', streamFrame(0, '{}'), true);
  expect(closings).toEqual(['bad message: only the server opens streams']);
});
