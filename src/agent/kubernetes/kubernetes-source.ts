import type { Node } from '../../api/nodes/node.js';
import type { NodeSource } from '../node-source.js';
import { Adjustments } from './adjustments.js';
import { type ConfigMapOptions, ConfigMaps } from './config-maps.js';

/** A Kubernetes Node, with its configuration in ConfigMaps. */
export function kubernetesSource(options: ConfigMapOptions): NodeSource {
  const { api, nodeName } = options;
  const path = `/api/v1/nodes/${encodeURIComponent(nodeName)}`;
  let followers: readonly (ConfigMaps | Adjustments)[] = [];
  return {
    nodeName,
    async getNode({ signal }) {
      const { kind, apiVersion, ...node } = await api.call<Node & { kind: string; apiVersion: string }>({
        path,
        signal,
      });
      return node;
    },
    async patchNode(patches, { signal }) {
      await api.call({ path, signal, patch: { type: 'json-patch', body: patches } });
    },
    async updateNodeCapacity(capacity, { signal }) {
      await api.call({
        path: `${path}/status`,
        signal,
        patch: { type: 'strategic-merge-patch', body: { status: { capacity } } },
      });
    },
    async follow({ config, adjustments }, signal) {
      followers = [new ConfigMaps(options, config), new Adjustments(options, adjustments)];
      await Promise.all(followers.map((follower) => follower.run(signal)));
    },
    followingFault: () => followers.find(({ fault }) => fault)?.fault,
  };
}
