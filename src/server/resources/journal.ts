import type { ResourceProgress } from '../../api/resources.js';

const MAX_LINES = 1000;
const MAX_LINE_LENGTH = 4096;
const MAX_JOURNALS = 128;

export type Line = Extract<ResourceProgress, { position: number }>;
export type WriteLine = (kind: Line['kind'], name: string, text: string) => void;

/** The last lines of the latest deploys, for whoever follows them. A provisioner's output is not stored. */
export class Journals {
  readonly #lines = new Map<string, Line[]>();
  readonly #followers = new Set<() => void>();

  /** Positions go on from the time, so that they also rise across a restart. */
  constructor(private position: number) {}

  writerFor(deployId: string): WriteLine {
    const lines: Line[] = [];
    this.#lines.set(deployId, lines);
    if (this.#lines.size > MAX_JOURNALS) this.#lines.delete(this.#lines.keys().next().value!);
    return (kind, name, text) => {
      if (lines.push({ kind, name, text: text.slice(0, MAX_LINE_LENGTH), position: ++this.position }) > MAX_LINES)
        lines.shift();
      for (const wake of this.#followers) wake();
    };
  }

  after(deployId: string, position: number): Line[] {
    return (this.#lines.get(deployId) ?? []).filter((line) => line.position > position);
  }

  /** Returns the way to stop listening. */
  onLine(wake: () => void): () => void {
    this.#followers.add(wake);
    return () => void this.#followers.delete(wake);
  }
}
