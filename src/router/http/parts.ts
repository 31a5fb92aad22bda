import type { ProxyParts } from '../proxy-parts.js';
import type { Upstreams } from './upstreams.js';

/** What every HTTP connection shares. */
export interface HttpParts extends ProxyParts {
  readonly upstreams: Upstreams;
}
