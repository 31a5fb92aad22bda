// What the Kubernetes API server makes of a patched Node: it checks the fields that it knows, drops those that it does
// not, and ignores the status.
import { NodeRuleError, quoted } from './faults.js';
import { applyPatches, isObject } from './json-patch.js';
import { checkKey, checkLabel, checkValue } from './names.js';
import type { Node, NodePatch, Taint } from './node.js';

const EFFECTS: readonly string[] = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] satisfies Taint['effect'][];
const MAX_ANNOTATION_BYTES = 256 * 1024;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/;
/** Kubernetes would keep these, so to drop them in silence would lose what the caller wrote. */
const NOT_KEPT = {
  metadata: ['finalizers', 'ownerReferences', 'generateName', 'uid'],
  spec: ['podCIDR', 'podCIDRs', 'providerID', 'externalID', 'configSource'],
};

/** The parts of a node that a patch can change. */
export interface Editable {
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
  readonly unschedulable: boolean;
}

function mistyped(path: string, kind: string, value: unknown): never {
  throw new NodeRuleError(`${path} must be ${kind}, not ${quoted(value)}`);
}

function objectAt(path: string, value: unknown): Record<string, unknown> {
  return isObject(value) ? value : value == null ? {} : mistyped(path, 'an object', value);
}

function textAt(path: string, value: unknown): string {
  return typeof value === 'string' ? value : value == null ? '' : mistyped(path, 'a string', value);
}

function textsAt(path: string, value: unknown): [string, string][] {
  return Object.entries(objectAt(path, value)).map(([key, item]) => [key, textAt(`${path}[${quoted(key)}]`, item)]);
}

function labelsIn(value: unknown, before: Node): Editable['labels'] {
  const labels = textsAt('metadata.labels', value);
  // A label that came from a flag need not follow the rules, and must not make every patch fail.
  for (const [key, text] of labels) if (before.metadata.labels?.[key] !== text) checkLabel(key, text);
  return Object.fromEntries(labels);
}

function annotationsIn(value: unknown): Editable['annotations'] {
  const annotations = textsAt('metadata.annotations', value);
  for (const [key] of annotations) checkKey('the annotation key', key.toLowerCase());
  if (Buffer.byteLength(annotations.flat().join('')) > MAX_ANNOTATION_BYTES) {
    throw new NodeRuleError(`the annotations are larger than the limit of ${MAX_ANNOTATION_BYTES} bytes`);
  }
  return Object.fromEntries(annotations);
}

function timeAt(path: string, value: unknown): string {
  const ms = typeof value === 'string' && TIME.test(value) ? Date.parse(value) : NaN;
  if (Number.isNaN(ms)) mistyped(path, 'a time such as 2024-05-01T12:00:00Z', value);
  return new Date(ms).toISOString().replace(/\.\d+/, '');
}

function taintAt(path: string, item: unknown): Taint {
  const fields = objectAt(path, item);
  const [key, value] = [textAt(`${path}.key`, fields.key), textAt(`${path}.value`, fields.value)];
  const effect = textAt(`${path}.effect`, fields.effect);
  checkKey('the taint key', key);
  checkValue(`the taint ${key}'s value`, value);
  if (!EFFECTS.includes(effect)) mistyped(`${path}.effect`, `one of ${EFFECTS.join(', ')}`, effect);
  return {
    key,
    ...(value !== '' && { value }),
    effect: effect as Taint['effect'],
    ...(fields.timeAdded != null && { timeAdded: timeAt(`${path}.timeAdded`, fields.timeAdded) }),
  };
}

function taintsIn(value: unknown): Taint[] {
  if (value == null) return [];
  if (!Array.isArray(value)) mistyped('spec.taints', 'a list', value);
  const seen = new Set<string>();
  return value.map((item, at) => {
    const taint = taintAt(`spec.taints[${at}]`, item);
    const pair = `${taint.key}:${taint.effect}`;
    if (seen.has(pair)) throw new NodeRuleError(`taints must be unique by key and effect, and ${pair} is there twice`);
    seen.add(pair);
    return taint;
  });
}

/** Throws unless every patch applies and the result is a valid node. */
export function patchedNode(before: Node, patches: readonly NodePatch[]): Editable {
  const after = objectAt('the node', applyPatches(before, patches));
  const parts = { metadata: objectAt('metadata', after.metadata), spec: objectAt('spec', after.spec) };
  const { metadata, spec } = parts;
  if (metadata.name !== before.metadata.name) throw new NodeRuleError('metadata.name cannot be changed');
  const version = textAt('metadata.resourceVersion', metadata.resourceVersion);
  if (version !== '' && version !== before.metadata.resourceVersion) {
    throw new NodeRuleError(`the node has been modified since resourceVersion ${quoted(version)}: read it again`);
  }
  for (const part of ['metadata', 'spec'] as const) {
    const field = NOT_KEPT[part].find((name) => parts[part][name] != null);
    if (field) throw new NodeRuleError(`a cell's node has no ${part}.${field}`);
  }
  const unschedulable = spec.unschedulable ?? false;
  if (typeof unschedulable !== 'boolean') mistyped('spec.unschedulable', 'true or false', unschedulable);
  return {
    labels: labelsIn(metadata.labels, before),
    annotations: annotationsIn(metadata.annotations),
    taints: taintsIn(spec.taints),
    unschedulable,
  };
}
