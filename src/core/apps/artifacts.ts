import type { Controller } from '../controller.js';
import { accept, type Change, type Context, type Decision } from '../decision.js';
import type { State } from '../state/state.js';
import { Table } from '../state/table.js';
import { MINUTE_NS } from '../time.js';
import { type Revision, revisions, runs } from './records.js';

/** How long an upload waits for the apply that uses it. */
const UNUSED_LIFETIME_NS = 60n * MINUTE_NS;

export interface Artifact {
  /** The name of its bytes in the store. Each upload has its own, so that none can overlap the deletion of another. */
  readonly blob: string;
  readonly bytes: number;
}

/** By SHA-256. */
export const artifacts = new Table<Artifact>('artifact');

export function artifactsOf(revision: Revision | undefined): string[] {
  return revision ? [...revision.services, ...revision.jobs].flatMap(({ spec }) => spec.artifact ?? []) : [];
}

/** Drops an artifact as soon as the last revision or run that used it is gone, and one that was never used later. */
export class ArtifactController implements Controller {
  readonly #uses = new Map<string, number>();
  readonly #released = new Set<string>();
  readonly #uploaded = new Set<string>();
  /** In the order of their times. */
  readonly #expiresAtNs = new Map<string, bigint>();

  constructor(state: State) {
    for (const revision of revisions.all(state).values()) this.#count(artifactsOf(revision), 1);
    for (const { artifact } of runs.all(state).values()) this.#count([artifact], 1);
    for (const sha256 of artifacts.all(state).keys()) this.#uploaded.add(sha256);
  }

  notice(change: Change): void {
    if (revisions.owns(change)) {
      this.#count(artifactsOf(change.after), 1);
      this.#count(artifactsOf(change.before), -1);
    } else if (runs.owns(change)) {
      this.#count([change.after?.artifact], 1);
      this.#count([change.before?.artifact], -1);
    } else if (artifacts.owns(change) && change.after) {
      this.#uploaded.add(change.key);
    }
  }

  step(state: State, { nowNs }: Context): Decision | undefined {
    for (const sha256 of this.#uploaded) {
      if (!this.#uses.has(sha256)) this.#expiresAtNs.set(sha256, nowNs + UNUSED_LIFETIME_NS);
    }
    this.#uploaded.clear();
    for (const [sha256, atNs] of this.#expiresAtNs) {
      if (atNs > nowNs) break;
      this.#expiresAtNs.delete(sha256);
      this.#released.add(sha256);
    }
    const unused = [...this.#released].filter((sha256) => !this.#uses.has(sha256) && artifacts.get(state, sha256));
    this.#released.clear();
    return unused.length > 0 ? accept(unused.map((sha256) => artifacts.put(state, sha256, undefined))) : undefined;
  }

  dueAtNs(): bigint | undefined {
    return this.#expiresAtNs.values().next().value;
  }

  #count(hashes: readonly (string | undefined)[], sign: 1 | -1): void {
    for (const sha256 of hashes) {
      if (sha256 === undefined) continue;
      const uses = (this.#uses.get(sha256) ?? 0) + sign;
      this.#expiresAtNs.delete(sha256);
      if (uses > 0) this.#uses.set(sha256, uses);
      else if (this.#uses.delete(sha256)) this.#released.add(sha256);
    }
  }
}
