import { filledIn, referencesIn } from '../../../manifest/late-values.js';
import { parseIp } from '../../../model/go/ip.js';
import { create } from '../../../model/messages.js';
import type { DesiredLRP, SecurityGroupRule, TaskDefinition } from '../../../model/schemas.js';
import type { State } from '../../state/state.js';
import { pinnedValues } from '../records.js';
import { resolveValue, secretTextsIn, valuesUsedBy } from './values.js';

/** What stands for a host that is gone, with its cell. No resolver knows it. */
const UNAVAILABLE = 'unavailable.invalid';

/** A container may reach the services whose addresses it is given, however narrow its egress. */
function accessTo(references: readonly string[], valueOf: (reference: string) => string): SecurityGroupRule[] {
  return references.flatMap((reference) => {
    const [, service] = /^(services\.[^.]+)\.host$/.exec(reference) ?? [];
    if (service === undefined) return [];
    const [host, port] = [valueOf(reference), Number(valueOf(`${service}.port`))];
    return parseIp(host) && port
      ? create('SecurityGroupRule', { protocol: 'tcp', destinations: [host], ports: [port] })
      : [];
  });
}

/** An LRP or a task as its cell gets it, with the late values that are kept under this key. */
export function withLateValues<Definition extends DesiredLRP | TaskDefinition>(
  state: State,
  key: string,
  definition: Definition,
): Definition {
  const values = pinnedValues.get(state, key) ?? {};
  const valueOf = (reference: string): string => resolveValue(state, reference, values) ?? UNAVAILABLE;
  const access = definition.rootFs === 'preloaded:host' ? [] : accessTo(referencesIn(definition), valueOf);
  const filled = filledIn(definition, valueOf);
  const policy = filled.policy && { ...filled.policy, masked: secretTextsIn(valuesUsedBy(definition, values)) };
  return { ...filled, policy, egressRules: [...definition.egressRules, ...access] };
}
