import { expect, test } from 'vitest';
import { CELL_FEATURES } from '../../src/api/features.js';
import { unlinkCell } from '../../src/core/cells/cells.js';
import { World } from '../support/world.js';

const [CURRENT, OLD] = [{ features: CELL_FEATURES }, {}];
const policy = { workdir: '/srv', waitForRoom: true };

test.for(['desire', 'desireTask'])('%s: a lost order is not repeated to a cell that was downgraded', (desire) => {
  const world = new World({ cells: { a: CURRENT } });
  const ordered = () => world.effects.filter(({ order }) => order?.kind === 'run').map(({ cellId }) => cellId);
  world[desire]('work', { policy });
  expect(ordered()).toEqual(['a']);

  world.decide((state) => unlinkCell(state, 'a'));
  world.join('a', OLD);
  expect(ordered()).toEqual(['a']);
  world.join('b', CURRENT);
  world.pass(60);
  expect(ordered()).toEqual(['a', 'b']);
});
