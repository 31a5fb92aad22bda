/** Keeps work off a node (`NoSchedule`), discourages it (`PreferNoSchedule`) or also moves it away (`NoExecute`). */
export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
  /** In the form of RFC 3339. */
  readonly timeAdded?: string;
}

/** A machine, in the shape of a Kubernetes Node. One that comes from Kubernetes has more fields than these. */
export interface Node {
  readonly metadata: {
    readonly name: string;
    /** Differs after each change, so a `test` of it makes a patch conditional. */
    readonly resourceVersion?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly spec: { readonly taints?: readonly Taint[]; readonly unschedulable?: boolean };
  /** The amounts are Kubernetes quantities, such as `2` or `512Mi`. */
  readonly status: {
    readonly capacity?: Readonly<Record<string, string>>;
    readonly allocatable?: Readonly<Record<string, string>>;
  };
}

/** One operation of RFC 6902. The Agent API has no `from`, and so no `move` or `copy`. */
export interface NodePatch {
  readonly op: 'add' | 'remove' | 'replace' | 'test';
  /** A JSON pointer: in a key, `~1` stands for `/` and `~0` for `~`. */
  readonly path: string;
  readonly value?: unknown;
}
