import { describe, expect, test } from 'vitest';
import { LockAges } from '../../src/core/diego/ages.js';
import { auctionRequests } from '../../src/core/diego/auctions.js';
import { fetchAll, release } from '../../src/core/diego/locket.js';
import { noteAuctioneer } from '../../src/core/diego/service.js';
import { beginHold, endHold } from '../../src/core/hold/hold.js';
import { removeLrp, updateLrp } from '../../src/core/lrps/desired.js';
import { claimInstance, failInstance, removeInstance, retireInstance } from '../../src/core/lrps/instances.js';
import { setDrain } from '../../src/core/moves/drain.js';
import { removeCell } from '../../src/core/moves/removal.js';
import { cellView } from '../../src/core/overview/pages.js';
import { cancelTask, completeTask, rejectTask, startTask } from '../../src/core/tasks/tasks.js';
import { summariseCells } from '../../src/core/views/cells.js';
import { explain } from '../../src/core/views/why.js';
import { create } from '../../src/model/messages.js';
import { Diego, FS, runningOnRep, WEB } from '../support/diego-world.js';

const IMAGE = { rootFs: 'docker:///app' };

describe('locks', () => {
  test('a renewal changes nothing, and a new TTL is stored', () => {
    const world = new Diego({ reps: [] });
    expect([15, 15, 20].map((ttlSeconds) => world.lock({ key: 'a', ttlSeconds }).changes.length)).toEqual([1, 0, 1]);
  });

  test('one expires only after its whole TTL, which a renewal and a new server each begin anew', () => {
    const world = new Diego({ reps: [] });
    world.lock({ key: 'a', ttlSeconds: 1 });
    const tick = (ages, times) => Array.from({ length: times }, () => ages.tick(world.state, 250)).flat();
    const ages = new LockAges();
    expect(tick(ages, 4)).toEqual([]);
    ages.renew('a');
    expect(tick(ages, 4)).toEqual([]);
    expect(tick(ages, 1)).toEqual(['a']);
    world.pass(3600);
    world.failOver();
    expect([tick(new LockAges(), 4), tick(new LockAges(), 5)]).toEqual([[], ['a']]);
  });

  test('the active server holds the lock of the BBS, which nobody can take from it', () => {
    const world = new Diego({ reps: [] });
    expect(world.decide((state) => release(state, { key: 'bbs', owner: 'other' }, 'me')).error.message).toBe(
      'lock-collision',
    );
    expect(world.decide((state) => release(state, { key: 'bbs', owner: 'me' }, 'me')).ok).toBe(true);
    expect(world.lock({ key: 'bbs' }).error.message).toBe('lock-collision');
    expect(fetchAll(world.state, 'lock', 'me').value).toEqual([{ key: 'bbs', type: 'lock', owner: 'me', value: '' }]);
  });

  test.each(['', '{', 'null', '[]', '{"cell_id":"other"}', '{"cell_id":"a","capacity":"large"}'])(
    'a presence with the value %j is kept, and is no cell',
    (value) => {
      const world = new Diego({ reps: [] });
      expect([world.lock({ key: 'a', type: 'presence', value }).ok, summariseCells(world.state)]).toEqual([true, []]);
    },
  );
});

describe('a rep', () => {
  test('is listed with its work, and is neither drained nor removed by skep', () => {
    const world = runningOnRep();
    expect(summariseCells(world.state)).toMatchObject([
      { id: 'r1', kind: 'diego', status: 'ready', stacks: ['fs'], used: { containers: 1 } },
    ]);
    expect(cellView(world.state, 'r1', {}).cell.id).toBe('r1');
    for (const decide of [
      (state) => setDrain(state, 'r1', { force: false }),
      (state, context) => removeCell(state, 'r1', context),
    ])
      expect(world.decide(decide).error.message).toContain('evacuate it through its rep');
  });

  test("cannot take the id of one of skep's cells", () => {
    const world = new Diego({ reps: [], cells: { own: {} } });
    expect(world.register('own').error.message).toContain("one of skep's own cells has the id own");
  });

  test('that goes leaves suspects and failed tasks, and has its instances back if it returns in time', () => {
    const world = runningOnRep({ reps: ['r1', 'r2'] });
    world.desireTask('job', FS);
    world.decide((state, context) => startTask(state, 'job', 'r1', context));
    world.sent();
    world.expire('r1');
    expect([world.show(), world.sent()]).toEqual([['0 UNCLAIMED', '0 RUNNING on r1 (suspect)'], ['auction 0 web']]);
    expect(world.state.tasks.get('job').message.failureReason).toBe('cell disappeared before completion');
    expect(world.events()).toContainEqual(expect.objectContaining({ type: 'cell-lost', cellId: 'r1' }));
    world.decide((state, context) => claimInstance(state, WEB, { cellId: 'r2', instanceGuid: 'on-r2' }, context));
    world.register('r1');
    expect(world.show()).toEqual(['0 RUNNING on r1']);
  });

  test('that returns after its replacement runs is refused', () => {
    const world = runningOnRep({ reps: ['r1', 'r2'] });
    world.expire('r1');
    world.run('r2');
    world.register('r1');
    expect([world.run('r1').error.type, world.show()]).toEqual(['ActualLRPCannotBeStarted', ['0 RUNNING on r2']]);
  });

  test('keeps its work under a server without Locket, until it is removed', () => {
    const world = runningOnRep();
    world.reload();
    world.pass(600);
    expect([world.show(), world.problems(), summariseCells(world.state)[0].status]).toEqual([
      ['0 RUNNING on r1'],
      ['locket-off'],
      'disconnected',
    ]);
    world.decide((state, context) => removeCell(state, 'r1', context));
    expect(world.show()).toEqual(['0 UNCLAIMED', '0 RUNNING on r1 (suspect)']);
    expect(world.problems()).not.toContain('locket-off');
  });

  test('is told to stop until it has, also by the next server, and the index is then filled at once', () => {
    const world = runningOnRep();
    const stop = ['https://r1/v1/lrps/web/instances/on-r1/stop'];
    world.decide((state, context) => retireInstance(state, WEB, context));
    expect(world.sent()).toEqual(stop);
    world.pass(30);
    expect(world.sent()).toEqual(stop);
    world.failOver();
    expect(world.sent()).toEqual(stop);
    world.decide((state) => removeInstance(state, WEB, undefined));
    expect(world.sent()).toEqual(['auction 0 web']);
  });

  test('is told to stop nothing while the cluster is on hold', () => {
    const world = runningOnRep();
    world.decide((state, context) => beginHold(state, 'restore', context));
    world.decide((state, context) => removeLrp(state, 'web', context));
    expect(world.sent()).toEqual([]);
    world.decide(endHold);
    expect(world.sent()).toEqual(['https://r1/v1/lrps/web/instances/on-r1/stop']);
  });

  test('is told of new tags until it reports them, and of no other update', () => {
    const world = runningOnRep();
    const update = (fields) =>
      world.decide((state, context) => updateLrp(state, 'web', create('DesiredLRPUpdate', fields), context));
    update({ annotation: 'new' });
    expect(world.sent()).toEqual([]);
    update({ metricTags: { name: { static: 'new' } } });
    expect(world.effects.at(-1).update).toMatchObject({ internal_routes: null, metric_tags: { name: 'new' } });
    update({ annotation: 'newer' });
    world.pass(60);
    expect(world.sent()).toEqual(Array(2).fill('https://r1/v2/lrps/web/instances/on-r1'));
    // The real rep adds this tag by itself.
    world.run('r1', { metricTags: { name: 'new', instance_id: '0' } });
    world.pass(60);
    expect(world.sent()).toEqual([]);
  });

  test('is told of a cancelled task, and not of one that it completed', () => {
    const world = new Diego();
    for (const guid of ['a', 'b']) {
      world.desireTask(guid, FS);
      world.decide((state, context) => startTask(state, guid, 'r1', context));
    }
    world.sent();
    world.decide((state, context) => cancelTask(state, 'a', context));
    world.decide((state, context) =>
      completeTask(state, { taskGuid: 'b', cellId: 'r1' }, { failed: true, reason: 'no', result: '' }, context),
    );
    expect(world.sent()).toEqual(['https://r1/v1/tasks/a/cancel']);
  });
});

describe('raw work', () => {
  const own = {
    stacks: [
      { name: 'host', host: true },
      { name: 'fs', host: false },
    ],
    schemes: ['docker'],
  };
  const tagged = { placementTags: ['x'] };

  test.each([
    { when: 'both kinds suit it', work: FS, to: 'auctioneer' },
    { when: 'both run images', work: IMAGE, to: 'auctioneer' },
    { when: 'only skep has its stack', work: {}, to: 'skep' },
    { when: 'no rep is there, and skep has its stack', work: FS, reps: [], to: 'skep' },
    { when: 'no rep is there, and it is an image', work: IMAGE, reps: [], to: 'auctioneer' },
    { when: 'only skep has its tag', work: { ...IMAGE, ...tagged }, cell: { tags: ['x'] }, to: 'skep' },
    {
      when: 'a rep may have its tag too',
      work: { ...IMAGE, ...tagged },
      cell: { tags: ['x'] },
      rep: { optional_placement_tags: ['x'] },
      to: 'auctioneer',
    },
    { when: 'the reps are reserved for a tag', work: FS, rep: { placement_tags: ['x'] }, to: 'skep' },
    { when: 'nobody suits it', work: { rootFs: 'preloaded:other' }, to: 'auctioneer' },
    { when: 'it has a policy', work: { ...FS, policy: { maxBackoffMs: 1 } }, to: 'skep' },
    { when: 'there is no auctioneer', work: FS, auctioneer: false, to: 'skep' },
  ])('goes to $to when $when', ({ work, reps = ['r1'], rep, cell, auctioneer, to }) => {
    const world = new Diego({ reps: [], auctioneer, cells: { own: { ...own, ...cell } } });
    for (const id of reps) world.register(id, rep);
    world.desire('web', work);
    world.desireTask('job', work);
    expect([world.show(), world.state.tasks.get('job').cellId, world.sent()]).toEqual(
      to === 'skep' ? [['0 CLAIMED on own'], 'own', []] : [['0 UNCLAIMED'], '', ['auction 0 web', 'auction task job']],
    );
  });

  test("an app stays on skep's cells, even where only a rep could run it", () => {
    const world = new Diego();
    world.apply({ services: { web: { stack: 'fs', command: 'serve' } } });
    world.pass(60);
    expect([world.show(), world.sent()]).toEqual([['0 UNCLAIMED'], []]);
  });

  test("that waits moves to skep's cell when the last rep goes", () => {
    const world = new Diego({ cells: { own } });
    world.desire('web', FS);
    world.expire('r1');
    expect(world.show()).toEqual(['0 CLAIMED on own']);
  });

  test('is auctioned again every 30 s, when a rep comes and after a failover, but not for its failure', () => {
    const world = new Diego();
    const after = (act) => (world.sent(), act(), world.sent().length);
    const fail = () => world.decide((state, context) => failInstance(state, WEB, 'insufficient resources', context));
    expect([
      after(() => world.desire('web', FS)),
      after(fail),
      after(() => world.pass(29)),
      after(() => world.pass(1)),
      after(fail),
      after(() => (world.register('r2'), world.pass(2))),
      after(() => world.failOver()),
      after(() => (world.run('r2'), world.pass(60))),
    ]).toEqual([1, 0, 0, 1, 0, 1, 1, 0]);
  });

  test('a rejected task waits 30 s whatever happens, since it has few retries', () => {
    const world = new Diego();
    world.desireTask('job', FS);
    world.sent();
    world.decide((state, context) => rejectTask(state, 'job', { reason: 'no room' }, context));
    world.register('r2');
    world.pass(10);
    world.failOver();
    world.pass(19);
    expect(world.sent()).toEqual([]);
    world.pass(1);
    expect(world.sent()).toEqual(['auction task job']);
  });

  test('that has begun is left out of a request that is repeated', () => {
    const world = new Diego();
    world.desire('web', { ...FS, instances: 3 });
    world.desireTask('job', FS);
    const keys = world.effects.map(({ work }) => work);
    world.run('r1');
    world.decide((state, context) => startTask(state, 'job', 'r1', context));
    expect(auctionRequests(world.state, keys)).toMatchObject({
      lrps: [{ process_guid: 'web', indices: [1, 2] }],
      tasks: [],
    });
  });

  test('says why it waits while the auctioneer is away', () => {
    const world = new Diego();
    world.desire('web', FS);
    world.decide((state) => noteAuctioneer(state, 'connection refused'));
    expect(explain(world.state, 'web', world.nowNs)).toMatchObject([
      { obstacles: [], notes: [expect.stringContaining('connection refused')] },
    ]);
    expect(world.problems()).toEqual(['auctioneer-unreachable']);
    world.decide((state) => noteAuctioneer(state, undefined));
    expect(world.problems()).toEqual([]);
  });
});
