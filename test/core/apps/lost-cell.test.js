import { expect, test } from 'vitest';
import { markCell } from '../../../src/core/cells/cells.js';
import { isWanted } from '../../../src/core/lrps/instances.js';
import { routableIn } from '../../../src/core/routing/table.js';
import { World } from '../../support/world.js';

test.each(['a', 'b', 'c'])('a rollout does not count on the cell %s in the commit in which that is lost', (lost) => {
  const world = new World({ cells: { a: {}, b: {}, c: {} } });
  const apply = (command) => world.apply({ services: { web: { command, instances: 3, port: 8080 } } });
  const servingElsewhere = () =>
    [...world.state.processes.values()]
      .flatMap(({ slots }) => [...slots.values()].flatMap(routableIn))
      .filter(({ cellId }) => cellId !== lost).length;
  apply('old');
  world.rollOut();
  apply('new');
  world.obey();
  const before = servingElsewhere();
  // The new instance's watch ends at the same moment.
  world.nowNs += 6_000_000_000n;
  world.decide((state, context) => markCell(state, lost, 'lost', context));
  expect(servingElsewhere()).toBe(before);
});

test.each(['a', 'b', 'c', 'd'])('a service that is short keeps its instance on the lost cell %s', (lost) => {
  const world = new World({ cells: { a: {}, b: {}, c: {}, d: {} } });
  const apply = (command) =>
    world.apply({ services: { web: { command, instances: 3, port: 8080, rollout: { surge: 1 } } } });
  const routed = () =>
    [...world.state.processes.values()].flatMap(({ slots }) => [...slots.values()].flatMap(routableIn));
  apply('old');
  world.rollOut();
  apply('new');
  world.obey();
  world.pass(6);
  world.lose(lost);
  // One that is not wanted would be stopped as soon as its cell came back.
  expect(routed().filter((copy) => isWanted(world.state, copy)).length).toBeGreaterThanOrEqual(3);
});
