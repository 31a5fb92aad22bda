import type { Node, NodePatch } from '../api/nodes/node.js';

/** The configuration in force for a node. It is empty if none applies. */
export interface NodeConfig {
  readonly nodeName: string;
  readonly config: Readonly<Record<string, string>>;
}

export interface BackendCall {
  /** Aborts when the caller has gone or its deadline has passed. */
  readonly signal: AbortSignal;
}

/** What answers the Agent's five calls. Whatever a method throws reaches the caller as the call's failure. */
export interface AgentBackend {
  getNode(call: BackendCall): Node | Promise<Node>;
  /** Must apply all of the patches or none. There is at least one, and their ops and values have been parsed. */
  patchNode(patches: readonly NodePatch[], call: BackendCall): void | Promise<void>;
  /** There is at least one. The names have been checked, and the amounts are whole quantities in canonical form. */
  updateNodeCapacity(capacities: Readonly<Record<string, string>>, call: BackendCall): void | Promise<void>;
  getConfig(call: BackendCall): NodeConfig | Promise<NodeConfig>;
  /** Says what is wrong, or nothing if all is well. A throw counts as saying so. */
  healthCheck(query: string, call: BackendCall): string | undefined | Promise<string | undefined>;
}
