import type { Node, NodePatch, Taint } from '../api/nodes/node.js';
import { BackOff } from '../platform/retry.js';
import { AgentError } from './agent-error.js';
import type { NodeConfig } from './backend.js';
import { Agent } from './generated/agent_pb.js';
import { type CallLimits, callOn } from './grpc/call.js';

const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_EDIT_ATTEMPTS = 20;
const EDIT_PAUSES = { firstMs: 10, longestMs: 200 };

export interface AgentClientOptions {
  /** How long each call may take. By default 10 s. */
  readonly timeoutMs?: number;
}

export interface AgentCallOptions {
  /** The call rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

type Texts = Readonly<Record<string, string>>;
type MapName = 'labels' | 'annotations';

const pointerTo = (map: MapName, key: string): string =>
  `/metadata/${map}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** Replaces a whole map or list, unless somebody else has changed the node since it was read. */
function replacing({ metadata: { resourceVersion } }: Node, path: string, value: unknown): NodePatch[] {
  const unchanged: NodePatch = { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion };
  return [...(resourceVersion ? [unchanged] : []), { op: 'add', path, value }];
}

/**
 * Calls the Agent on a unix socket, be it a cell's, `skep agent`'s or `cri-resmgr-agent`'s. It holds no connection
 * between calls, so there is nothing to close. A call that fails rejects with an `AgentError`.
 */
export class AgentClient {
  readonly #socketPath: string;
  readonly #timeoutMs: number;

  constructor(socketPath: string, { timeoutMs = DEFAULT_TIMEOUT_MS }: AgentClientOptions = {}) {
    this.#socketPath = socketPath;
    this.#timeoutMs = timeoutMs;
  }

  async getNode(options?: AgentCallOptions): Promise<Node> {
    const { node } = await callOn(this.#socketPath, Agent.method.getNode, {}, this.#limits(options));
    return JSON.parse(node) as Node;
  }

  /** Applies all of the patches or none. Give values as they are: they are turned into JSON text here. */
  async patchNode(patches: readonly NodePatch[], options?: AgentCallOptions): Promise<void> {
    const request = {
      patches: patches.map(({ op, path, value }) => ({ op, path, value: JSON.stringify(value) ?? '' })),
    };
    await callOn(this.#socketPath, Agent.method.patchNode, request, this.#limits(options));
  }

  /** Sets how much the node has of extended resources, as in `{ 'example.com/gpu': 2 }`. Others stay as they are. */
  async updateNodeCapacity(
    amounts: Readonly<Record<string, number | string>>,
    options?: AgentCallOptions,
  ): Promise<void> {
    const capacities = Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, String(amount)]));
    await callOn(this.#socketPath, Agent.method.updateNodeCapacity, { capacities }, this.#limits(options));
  }

  async getConfig(options?: AgentCallOptions): Promise<NodeConfig> {
    const { nodeName, config } = await callOn(this.#socketPath, Agent.method.getConfig, {}, this.#limits(options));
    return { nodeName, config: { ...config } };
  }

  /** Resolves to what is wrong, or to `undefined`. The query `config-status` asks how the last push went. */
  async healthCheck(query = '', options?: AgentCallOptions): Promise<string | undefined> {
    const { error } = await callOn(this.#socketPath, Agent.method.healthCheck, { query }, this.#limits(options));
    return error || undefined;
  }

  /** Other labels stay. */
  setLabels(labels: Texts, options?: AgentCallOptions): Promise<void> {
    return this.#setIn('labels', labels, options);
  }

  /** A key that is absent is no error. */
  removeLabels(keys: readonly string[], options?: AgentCallOptions): Promise<void> {
    return this.#removeFrom('labels', keys, options);
  }

  /** Other annotations stay. */
  setAnnotations(annotations: Texts, options?: AgentCallOptions): Promise<void> {
    return this.#setIn('annotations', annotations, options);
  }

  /** A key that is absent is no error. */
  removeAnnotations(keys: readonly string[], options?: AgentCallOptions): Promise<void> {
    return this.#removeFrom('annotations', keys, options);
  }

  /** Each replaces the taint with the same key and effect, if there is one. Other taints stay. */
  setTaints(taints: readonly Taint[], options?: AgentCallOptions): Promise<void> {
    const isSame = (a: Taint, b: Taint): boolean => a.key === b.key && a.effect === b.effect;
    return this.#edit((node) => {
      const held = node.spec.taints ?? [];
      const updated = held.map((old) => taints.find((taint) => isSame(taint, old)) ?? old);
      return replacing(node, '/spec/taints', [...updated, ...taints.filter((taint) => !updated.includes(taint))]);
    }, options);
  }

  /** Without an effect, every taint with that key goes. A taint that is absent is no error. */
  removeTaints(
    taints: readonly { key: string; effect?: Taint['effect'] }[],
    options?: AgentCallOptions,
  ): Promise<void> {
    return this.#edit((node) => {
      const held = node.spec.taints ?? [];
      const kept = held.filter(
        (old) => !taints.some(({ key, effect = old.effect }) => key === old.key && effect === old.effect),
      );
      return kept.length === held.length ? [] : replacing(node, '/spec/taints', kept);
    }, options);
  }

  #setIn(map: MapName, entries: Texts, options?: AgentCallOptions): Promise<void> {
    return this.#edit((node) => {
      if (!node.metadata[map]) return replacing(node, `/metadata/${map}`, entries);
      return Object.entries(entries).map(([key, value]) => ({ op: 'add', path: pointerTo(map, key), value }));
    }, options);
  }

  #removeFrom(map: MapName, keys: readonly string[], options?: AgentCallOptions): Promise<void> {
    return this.#edit((node) => {
      const present = [...new Set(keys)].filter((key) => Object.hasOwn(node.metadata[map] ?? {}, key));
      return present.map((key) => ({ op: 'remove', path: pointerTo(map, key) }));
    }, options);
  }

  /** A refusal may be due to another writer, so it is final only if the node as it now is calls for the same patch. */
  async #edit(patchesFor: (node: Node) => NodePatch[], options?: AgentCallOptions): Promise<void> {
    let patches = patchesFor(await this.getNode(options));
    const backOff = new BackOff(EDIT_PAUSES);
    for (let attempt = 1; patches.length > 0; attempt++) {
      try {
        return await this.patchNode(patches, options);
      } catch (error) {
        if (!(error instanceof AgentError) || error.kind !== 'refused' || attempt === MAX_EDIT_ATTEMPTS) throw error;
        await backOff.wait();
        const refused = JSON.stringify(patches);
        patches = patchesFor(await this.getNode(options));
        if (JSON.stringify(patches) === refused) throw error;
      }
    }
  }

  #limits(options?: AgentCallOptions): CallLimits {
    return { timeoutMs: this.#timeoutMs, signal: options?.signal };
  }
}
