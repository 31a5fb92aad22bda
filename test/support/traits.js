import { applyNodePatches, setCapacities } from '../../src/core/nodes/edits.js';

/** Gives a cell taints or extended resources, as a tool on its machine would. */
export function setTraits(world, cellId, { taints, resources }) {
  const decision = world.decide((state) =>
    taints
      ? applyNodePatches(state, cellId, [{ op: 'add', path: '/spec/taints', value: taints }])
      : setCapacities(
          state,
          cellId,
          Object.fromEntries(Object.entries(resources).map(([name, amount]) => [name, String(amount)])),
        ),
  );
  if (!decision.ok) throw new Error(decision.error.message);
}
