import { identityVariables } from '../identity/instance-identities.js';
import type { RunOrder } from '../reconciler.js';
import type { Sandbox } from '../runtime/runtime.js';
import type { StepContext } from '../steps/context.js';
import type { Work } from '../work.js';

export function environmentOf(
  { id, subject }: Pick<RunOrder, 'id' | 'subject'>,
  { definition }: Work,
  sandbox: Sandbox,
): StepContext['env'] {
  const { address, instanceAddress, ports } = sandbox.network;
  const index = subject.kind === 'instance' ? String(subject.index) : undefined;
  const identity: Record<string, string> =
    index === undefined
      ? {}
      : { INSTANCE_GUID: id, INSTANCE_INDEX: index, CF_INSTANCE_GUID: id, CF_INSTANCE_INDEX: index };
  const declared = definition.environmentVariables.map(({ name, value }): [string, string] => [name, value]);
  const [first] = ports;
  const mappings = ports.map(({ hostPort, containerPort }) => ({ external: hostPort, internal: containerPort }));
  return {
    before: [...Object.entries(identity), ...declared, ...Object.entries(identityVariables(sandbox))],
    after: Object.entries({
      CF_INSTANCE_IP: address,
      CF_INSTANCE_INTERNAL_IP: instanceAddress,
      CF_INSTANCE_PORT: first ? String(first.hostPort) : '',
      CF_INSTANCE_ADDR: first ? `${address}:${first.hostPort}` : '',
      CF_INSTANCE_PORTS: JSON.stringify(mappings),
    }),
  };
}
