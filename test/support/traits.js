import { accept } from '../../src/core/decision.js';
import { nodes, traitsOf } from '../../src/core/nodes/nodes.js';

/** Changes a cell's labels, taints or extended resources, as a tool on its machine would. */
export function setTraits(world, cellId, traits) {
  world.decide((state) => accept([nodes.put(state, cellId, { ...traitsOf(state, cellId), ...traits })]));
}
