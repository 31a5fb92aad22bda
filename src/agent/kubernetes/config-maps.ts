import type { ConfigData } from '../../api/nodes/config.js';
import { type KubernetesObject, Mirror, type MirrorOptions } from './mirror.js';

interface ConfigMap extends KubernetesObject {
  readonly data?: ConfigData;
}

export interface ConfigMapOptions extends Pick<MirrorOptions, 'api' | 'clock' | 'logger'> {
  readonly nodeName: string;
  readonly namespace: string;
  /** What the ConfigMaps' names start with. */
  readonly configMapName: string;
  readonly groupLabel: string;
}

/** Follows the node's own ConfigMap, and that of its group or the default one, as its label has it. */
export class ConfigMaps {
  readonly #node: Mirror<KubernetesObject>;
  readonly #own: Mirror<ConfigMap>;
  #shared:
    { readonly scope: string; readonly mirror: Mirror<ConfigMap>; readonly dropped: AbortController } | undefined;

  constructor(
    private readonly options: ConfigMapOptions,
    private readonly inForce: (data: ConfigData) => void,
  ) {
    const { nodeName: name } = options;
    const changed = (): void => this.#followGroup();
    this.#node = new Mirror({ ...options, what: `the node ${name}`, path: '/api/v1/nodes', name, changed });
    this.#own = this.#mirrorOf(`node.${name}`);
  }

  get fault(): string | undefined {
    return this.#node.fault ?? this.#own.fault ?? this.#shared?.mirror.fault;
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.#node.run(signal), this.#own.run(signal)]);
    this.#shared?.dropped.abort();
  }

  #mirrorOf(scope: string): Mirror<ConfigMap> {
    const name = `${this.options.configMapName}.${scope}`;
    const path = `/api/v1/namespaces/${encodeURIComponent(this.options.namespace)}/configmaps`;
    return new Mirror({ ...this.options, what: `the ConfigMap ${name}`, path, name, changed: () => this.#tell() });
  }

  #followGroup(): void {
    const node = this.#node.only;
    // A node that is deleted is usually about to register again, and should not be reconfigured meanwhile.
    if (!node && this.#shared) return;
    const group = node?.metadata.labels?.[this.options.groupLabel];
    const scope = group ? `group.${group}` : 'default';
    if (scope === this.#shared?.scope) return;
    this.#shared?.dropped.abort();
    this.#shared = { scope, mirror: this.#mirrorOf(scope), dropped: new AbortController() };
    void this.#shared.mirror.run(this.#shared.dropped.signal);
  }

  /** Says nothing while a map that could win has not been listed. */
  #tell(): void {
    if (!this.#own.items) return;
    const winner = this.#own.only ? this.#own : this.#shared?.mirror;
    if (winner?.items) this.inForce(winner.only?.data ?? {});
  }
}
