import { expect, test } from 'vitest';
import { Reconciler } from '../../src/cell/reconciler.js';

const subject = { kind: 'task', taskGuid: 't' };
const runOrder = { kind: 'run', id: 't', subject, definition: '' };

function bench() {
  const [made, sent, timers] = [[], [], new Set()];
  const clock = { after: (_, callback) => (timers.add(callback), () => timers.delete(callback)) };
  function create({ id }) {
    const container = {
      report: { id, subject, state: 'starting' },
      begin(changed) {
        container.complete = () => changed((container.report = { id, subject, state: 'completed' }));
      },
      stop: () => (container.stopped = true),
      forget: () => (container.forgotten = true),
    };
    made.push(container);
    return container;
  }
  const reconciler = new Reconciler({ cell: {}, clock, adopted: [], create, mark: { read() {} } });
  const link = () => reconciler.linked((message) => sent.push(message));
  const passTime = () => [...timers].forEach((callback) => timers.delete(callback) && callback());
  link();
  return { reconciler, made, sent, link, passTime };
}

test('a repeated order starts nothing, and a report that had no link is in the next hello and inventory', () => {
  const { reconciler, made, sent, link, passTime } = bench();
  reconciler.obey(runOrder);
  reconciler.unlinked();
  made[0].complete();
  link();
  reconciler.obey(runOrder);
  passTime();
  const containers = [{ id: 't', state: 'completed' }];
  expect(made).toHaveLength(1);
  expect(sent.slice(1)).toMatchObject([
    { kind: 'hello', containers },
    { kind: 'inventory', containers },
  ]);
});

test('a container that is forgotten while it runs is stopped first', () => {
  const { reconciler, made } = bench();
  reconciler.obey(runOrder);
  reconciler.obey({ kind: 'forget', id: 't' });
  expect([made[0].stopped, made[0].forgotten]).toEqual([true, undefined]);
  made[0].complete();
  expect(made[0].forgotten).toBe(true);
});

test('work that arrives after leaving is handed back unstarted', () => {
  const { reconciler, made, sent } = bench();
  reconciler.leave();
  reconciler.obey(runOrder);
  expect([made, sent.at(-1).report.outcome.retryable]).toEqual([[], true]);
});
