import { expect, test } from 'vitest';
import { markCell } from '../../../src/core/cells/cells.js';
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
