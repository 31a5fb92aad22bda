import { NodeRuleError, quoted } from './faults.js';

/** The label whose value names a node's configuration group. */
export const GROUP_LABEL = 'cri-resource-manager.intel.com/group';

export type ConfigData = Readonly<Record<string, string>>;

/** A ConfigMap's rule, so that a configuration can move between the back ends. */
export function checkConfigKey(key: string): void {
  // Protobuf libraries for JavaScript drop a map's `__proto__`, so it would not reach every client.
  if (!/^[\w.-]{1,253}$/.test(key) || key === '.' || key.startsWith('..') || key === '__proto__') {
    throw new NodeRuleError(`the key ${quoted(key)} is invalid: use up to 253 letters, digits, "-", "_" and "."`);
  }
}

export function isSameData(a: ConfigData, b: ConfigData): boolean {
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => a[key] === b[key]);
}
