import * as z from 'zod';
import type { Taint } from '../../api/nodes/node.js';
import { parseQuantity } from '../../api/nodes/quantity.js';
import { cells } from '../cells/cells.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';

export type { Taint };

type Labels = Readonly<Record<string, string>>;

/** What placement needs to know of a cell's node. */
export interface Traits {
  /** The cell's own `--label`s, and what tools on its machine have made of them. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** How much it has of each extended resource. */
  readonly resources: Readonly<Record<string, number>>;
}

const texts = z.record(z.string(), z.string()).readonly();

const taint = z.object({
  key: z.string(),
  value: z.string().optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
  timeAdded: z.string().optional(),
});

const storedNode = z.object({
  labels: texts,
  annotations: texts,
  taints: z.array(taint).readonly(),
  unschedulable: z.boolean(),
  /** Counts the changes. */
  version: z.int(),
  /** The cell's `--label`s when `labels` was written, so that a flag that has changed since can be told. */
  flags: texts,
  /** Extended resources, as canonical quantities. */
  capacity: texts,
});
export type StoredNode = Readonly<z.infer<typeof storedNode>>;

/** By cell id. A cell whose node nobody has changed has no entry. */
export const nodes = new Table<StoredNode>('node', storedNode);

const NO_LABELS: Labels = {};
/** As in Kubernetes, `spec.unschedulable` takes effect as a taint. */
const UNSCHEDULABLE: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export function flagsOf(state: State, cellId: string): Labels {
  return cells.get(state, cellId)?.description.labels ?? NO_LABELS;
}

/**
 * The later change wins. A patch outlasts restarts with the same flags; a flag that is new or has a new value overrides
 * it; a flag that is dropped takes its label along, unless a patch has given that another value.
 */
export function labelsUnder(flags: Labels, node: StoredNode): Labels {
  const kept = Object.entries(node.labels).filter(
    ([key, value]) => Object.hasOwn(flags, key) || node.flags[key] !== value,
  );
  const changed = Object.entries(flags).filter(([key, value]) => node.flags[key] !== value);
  return Object.fromEntries([...kept, ...changed]);
}

function countOf(quantity: string): number {
  return Math.min(Number(parseQuantity('the amount', quantity).thousandths / 1000n), Number.MAX_SAFE_INTEGER);
}

function deriveTraits(flags: Labels, node: StoredNode | undefined): Traits {
  if (!node) return { labels: flags, taints: [], resources: {} };
  return {
    labels: labelsUnder(flags, node),
    taints: node.unschedulable ? [...node.taints, UNSCHEDULABLE] : node.taints,
    resources: Object.fromEntries(Object.entries(node.capacity).map(([name, amount]) => [name, countOf(amount)])),
  };
}

/** Records are immutable, so what was derived from one holds for as long as it lives. */
const derived = new WeakMap<object, { flags: Labels; traits: Traits }>();

/** Called for every cell in every auction, so it must be cheap. */
export function traitsOf(state: State, cellId: string): Traits {
  const flags = flagsOf(state, cellId);
  const node = nodes.get(state, cellId);
  let known = derived.get(node ?? flags);
  if (known?.flags !== flags) derived.set(node ?? flags, (known = { flags, traits: deriveTraits(flags, node) }));
  return known.traits;
}
