// Reading and changing a cell's node.
import { canonicalCapacities } from '../../api/nodes/capacity.js';
import { isSameData } from '../../api/nodes/config.js';
import type { Node, NodePatch } from '../../api/nodes/node.js';
import { patchedNode } from '../../api/nodes/patched-node.js';
import { formatQuantity } from '../../api/nodes/quantity.js';
import { cells } from '../cells/cells.js';
import { accept, answering, type Decision, refuse, type Refused } from '../decision.js';
import type { State } from '../state/state.js';
import { nodeConfigs } from './configs.js';
import { flagsOf, labelsUnder, nodes, type StoredNode } from './nodes.js';
import { checkSize, underRules } from './rules.js';

const unknownCell = (cellId: string): Refused =>
  refuse('ResourceNotFound', `the node "${cellId}" was not found: no cell with that id has registered`);

const mebibytes = (count: number): string =>
  formatQuantity({ thousandths: BigInt(count) * 2n ** 20n * 1000n, notation: 'binary' });

/** The stored node under the cell's present flags. */
function currentNode(state: State, cellId: string): StoredNode {
  const flags = flagsOf(state, cellId);
  const node = nodes.get(state, cellId);
  if (!node)
    return { version: 1, flags, labels: flags, annotations: {}, taints: [], unschedulable: false, capacity: {} };
  if (isSameData(flags, node.flags)) return node;
  return { ...node, version: node.version + 1, flags, labels: labelsUnder(flags, node) };
}

/** Kubernetes leaves out an empty map or list. Here they are always present, so that an `add` under one works. */
export function readNode(state: State, cellId: string): Decision<Node> {
  const cell = cells.get(state, cellId);
  if (!cell) return unknownCell(cellId);
  const { version, labels, annotations, taints, unschedulable, capacity: extended } = currentNode(state, cellId);
  const { memoryMb, diskMb, containers } = cell.description.capacity;
  const pods = formatQuantity({ thousandths: BigInt(containers) * 1000n, notation: 'decimal' });
  const capacity = { memory: mebibytes(memoryMb), 'ephemeral-storage': mebibytes(diskMb), pods, ...extended };
  const node: Node = {
    metadata: { name: cellId, resourceVersion: String(version), labels, annotations },
    spec: { taints, ...(unschedulable && { unschedulable }) },
    status: { capacity, allocatable: capacity },
  };
  return answering(node, accept());
}

function store(state: State, cellId: string, edit: Partial<StoredNode>): Decision {
  const before = currentNode(state, cellId);
  const after = { ...before, ...edit };
  // Tools repeat what they have said, which should cost neither a commit nor an auction.
  if (JSON.stringify(after) === JSON.stringify(before)) return accept();
  checkSize('the node', after);
  return accept([nodes.put(state, cellId, { ...after, version: before.version + 1 })]);
}

export function applyNodePatches(state: State, cellId: string, patches: readonly NodePatch[]): Decision {
  const node = readNode(state, cellId);
  return node.ok ? underRules(() => store(state, cellId, patchedNode(node.value, patches))) : node;
}

export function setCapacities(state: State, cellId: string, capacities: Readonly<Record<string, string>>): Decision {
  if (!cells.get(state, cellId)) return unknownCell(cellId);
  const { capacity } = currentNode(state, cellId);
  return underRules(() => store(state, cellId, { capacity: { ...capacity, ...canonicalCapacities(capacities) } }));
}

/** Stores what changed flags have done to the labels, lest a patch that they overrode return with the old flags. */
export function settleFlags(state: State, cellId: string): Decision {
  const stored = nodes.get(state, cellId);
  if (!stored || !cells.get(state, cellId)) return accept();
  const current = currentNode(state, cellId);
  return current === stored ? accept() : accept([nodes.put(state, cellId, current)]);
}

/** Drops a cell's node and its own configuration. */
export function forgetNode(state: State, cellId: string): Decision {
  const removals = [nodes.put(state, cellId, undefined), nodeConfigs.put(state, `node.${cellId}`, undefined)];
  return accept(removals.filter(({ before }) => before !== undefined));
}
