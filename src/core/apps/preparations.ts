// The first phase of a deploy. Nothing of a revision starts, and its late values are not read, until it is over.
import type { State } from '../state/state.js';
import type { App, Revision } from './records.js';

export type Readiness =
  | { readonly kind: 'ready' }
  /** `what` completes "waiting for …". */
  | { readonly kind: 'waiting'; readonly what: string }
  | { readonly kind: 'failed'; readonly reason: string };

export interface Preparation {
  /** Whether a deploy of this content has anything to wait for. If so, even a repeated apply makes a revision. */
  isNeeded(state: State, app: App, content: Revision): boolean;
  /** Asked again whenever any document has changed, for as long as `app.deploy.preparing` is set. */
  readiness(state: State, app: App, revision: number): Readiness;
}

const PREPARATIONS: readonly Preparation[] = [];

export function needsPreparing(state: State, app: App, content: Revision): boolean {
  return PREPARATIONS.some((preparation) => preparation.isNeeded(state, app, content));
}

export function readinessOf(state: State, app: App, revision: number): Readiness {
  const all = PREPARATIONS.map((preparation) => preparation.readiness(state, app, revision));
  return all.find(({ kind }) => kind === 'failed') ?? all.find(({ kind }) => kind === 'waiting') ?? { kind: 'ready' };
}
