// What the server and its fetching thread say to each other.
import type { ProviderPin } from '../../core/apps/resources/records.js';

export interface Origins {
  /** The URL of a network mirror, which then takes the place of every registry. */
  readonly mirror?: string;
  /** As the setting `providers.tokens` has them. */
  readonly tokens?: string;
  /** Neither a missing key nor an expired one is let pass. */
  readonly isStrict: boolean;
  /** The host to ask in place of the default registry. */
  readonly defaultRegistry?: string;
}

export interface Order {
  readonly source: string;
  /** The newest version that fits this is wanted, or else exactly the pin's. */
  readonly newest?: { readonly constraint?: string };
  /** A package of its version must be this one. */
  readonly pin?: ProviderPin;
  readonly origins: Origins;
  readonly platform: string;
  readonly cacheFolder: string;
  /** An empty folder beside the cache's entries, which the server removes afterwards. */
  readonly draft: string;
}

export interface Fetched {
  readonly pin: ProviderPin;
  readonly program: string;
  /** The id of the key that signed it, if that was checked just now. */
  readonly signedBy?: string;
  readonly warnings: readonly string[];
}

export type Answer = Fetched | { readonly failure: string; readonly key?: FetchError['key'] };

/** A provider cannot be had. */
export class FetchError extends Error {
  constructor(
    message: string,
    /** The key of the manifest that is at fault, if one is. */
    readonly key?: 'source' | 'version',
  ) {
    super(message);
  }
}
