import { applyPatches } from '../../api/nodes/json-patch.js';
import type { Node } from '../../api/nodes/node.js';
import type { BackendCall } from '../backend.js';
import type { NodeSource } from '../node-source.js';
import { Adjustments } from './adjustments.js';
import { KubernetesError } from './api.js';
import { type ConfigMapOptions, ConfigMaps } from './config-maps.js';

/** All that the API server says of an operation that does not apply. */
const NO_CAUSE = 'the server rejected our request';

/** A Kubernetes Node, with its configuration in ConfigMaps. */
export function kubernetesSource(options: ConfigMapOptions): NodeSource {
  const { api, nodeName } = options;
  const path = `/api/v1/nodes/${encodeURIComponent(nodeName)}`;
  const read = ({ signal }: BackendCall): Promise<Node & { kind: string; apiVersion: string }> =>
    api.call({ path, signal });
  let followers: readonly (ConfigMaps | Adjustments)[] = [];
  return {
    nodeName,
    async getNode(call) {
      const { kind, apiVersion, ...node } = await read(call);
      return node;
    },
    async patchNode(patches, call) {
      try {
        await api.call({ path, signal: call.signal, patch: { type: 'json-patch', body: patches } });
      } catch (error) {
        // Trying the patch on a copy throws an error that names the operation.
        if (error instanceof KubernetesError && error.message.includes(NO_CAUSE))
          applyPatches(await read(call), patches);
        throw error;
      }
    },
    async updateNodeCapacity(capacity, { signal }) {
      const body = { status: { capacity } };
      await api.call({ path: `${path}/status`, signal, patch: { type: 'strategic-merge-patch', body } });
    },
    async follow({ config, adjustments }, signal) {
      followers = [new ConfigMaps(options, config), new Adjustments(options, adjustments)];
      await Promise.all(followers.map((follower) => follower.run(signal)));
    },
    followingFault: () => followers.find(({ fault }) => fault)?.fault,
  };
}
