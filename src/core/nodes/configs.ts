import * as z from 'zod';
import { checkConfigKey, type ConfigData, GROUP_LABEL, isSameData } from '../../api/nodes/config.js';
import type { ConfigInForce } from '../../api/nodes/endpoints.js';
import { quoted } from '../../api/nodes/faults.js';
import { checkValue } from '../../api/nodes/names.js';
import { accept, answering, type Decision, refuse } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { traitsOf } from './nodes.js';
import { checkSize, underRules } from './rules.js';

/** By scope: `default`, `group.NAME` or `node.ID`. */
export const nodeConfigs = new Table<{ readonly data: ConfigData }>(
  'node-config',
  z.object({ data: z.record(z.string(), z.string()) }),
);

/** The winner is used whole. A node in a group that has no configuration gets none, rather than the default. */
export function configInForce(state: State, cellId: string): ConfigInForce {
  const group = traitsOf(state, cellId).labels[GROUP_LABEL];
  for (const scope of [`node.${cellId}`, group ? `group.${group}` : 'default']) {
    const config = nodeConfigs.get(state, scope);
    if (config) return { scope, data: config.data };
  }
  return { data: {} };
}

export function setConfig(state: State, scope: string, given: ConfigData): Decision<ConfigData> {
  return underRules(() => {
    if (scope.startsWith('group.')) checkValue('the group name', scope.slice('group.'.length));
    Object.keys(given).forEach(checkConfigKey);
    const before = nodeConfigs.get(state, scope)?.data;
    const data = { ...before, ...given };
    checkSize('the configuration', data);
    return answering(data, accept(before && isSameData(before, data) ? [] : [nodeConfigs.put(state, scope, { data })]));
  });
}

export function removeConfig(state: State, scope: string, keys?: readonly string[]): Decision {
  const config = nodeConfigs.get(state, scope);
  if (!config) return refuse('ResourceNotFound', `there is no configuration ${scope}`);
  if (!keys) return accept([nodeConfigs.put(state, scope, undefined)]);
  const absent = keys.find((key) => !Object.hasOwn(config.data, key));
  if (absent !== undefined)
    return refuse('ResourceNotFound', `the configuration ${scope} has no key ${quoted(absent)}`);
  const data = { ...config.data };
  for (const key of keys) delete data[key];
  return accept([nodeConfigs.put(state, scope, { data })]);
}
