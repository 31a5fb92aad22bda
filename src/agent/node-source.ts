import type { ConfigData } from '../api/nodes/config.js';
import type { AgentBackend } from './backend.js';
import type { AdjustmentOffer } from './pusher.js';

export interface SourceListener {
  /** The configuration in force, once it is known. It may be told again unchanged. */
  config(data: ConfigData): void;
  adjustments(offer: AdjustmentOffer): void;
}

/** Where a node and its configuration are kept: a skep server or Kubernetes. */
export interface NodeSource extends Pick<AgentBackend, 'getNode' | 'patchNode' | 'updateNodeCapacity'> {
  readonly nodeName: string;
  /** Tells of changes until the signal aborts, riding out every failure. What it knows already it tells at once. */
  follow(listener: SourceListener, signal: AbortSignal): Promise<void>;
  /** Why what it has told may be out of date. */
  followingFault(): string | undefined;
}
