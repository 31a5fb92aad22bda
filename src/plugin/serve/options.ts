import type { Protocol } from '../handshake.js';
import type * as Protocol4 from '../protocol4/messages.js';
import type { DefinedProvider } from '../sdk/define.js';
import type { Provisioner } from '../sdk/definitions.js';

export interface ServeOptions {
  /** What `defineProvider` made. */
  provider?: { resource: unknown; dataSource: unknown };
  provisioner?: Provisioner;
  /** Makes a provider that answers protocol 4's calls itself, once for each use. It takes precedence under protocol 4. */
  rawProvider?: () => Partial<Protocol4.Provider>;
  rawProvisioner?: () => Partial<Protocol4.Provisioner>;
  /** The protocols to offer. By default, all that the given plugins can speak. */
  protocols?: readonly Protocol[];
  /** The provider's `source` in `required_providers`, which `-debug` needs. */
  source?: string;
}

/** What a protocol's server needs of the process. */
export interface Lifetime {
  /** Aborted when the process is about to exit without having been asked to. */
  abandoned: AbortSignal;
  hostIsGone(): void;
  exit(): void;
}

export type Plugins = Omit<ServeOptions, 'provider'> & { provider?: DefinedProvider };
