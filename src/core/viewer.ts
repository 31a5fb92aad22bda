import type { Role } from '../api/endpoint.js';
import type { Rights } from '../api/rights.js';

/** Whoever asks. */
export interface Viewer {
  readonly role: Role;
  readonly name: string;
  /** A deployer's. Without them it has no app. */
  readonly rights?: Rights;
}

export function matchesApp(pattern: string, app: string): boolean {
  return pattern.endsWith('*') ? app.startsWith(pattern.slice(0, -1)) : app === pattern;
}

/** What belongs to no app, such as a raw LRP, is hidden from a deployer too. */
export function seesApp({ role, rights }: Viewer, app: string | undefined): boolean {
  if (role !== 'deployer') return true;
  return app !== undefined && (rights?.apps ?? []).some((pattern) => matchesApp(pattern, app));
}
