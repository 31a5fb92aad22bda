import type { Values } from '../values/value.js';

export const STATE_FORMAT = 1;

/** An object that a provider manages. It is plain JSON, may hold secrets, and is to be handed back unchanged. */
export interface ResourceState {
  /** The version of this record's layout. */
  format: number;
  type: string;
  /** The provider's version of the layout of `values`. */
  schemaVersion: number;
  values: Values;
  /** The creation failed part of the way, so the next plan replaces the object. */
  tainted?: boolean;
  /** The provider's own data, in base64. */
  private?: string;
  /** What the provider says names the object for good, in base64. It is only ever compared. */
  identity?: string;
  /** The attributes as a protocol 4 provider wrote them. */
  flatmap?: Record<string, string>;
}
