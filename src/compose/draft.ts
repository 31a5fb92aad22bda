// A service or job of the manifest, while it is being written.
import type { Path } from '../manifest/faults.js';
import type { Disk } from './disk.js';
import type { Findings } from './findings.js';
import { type Node, nodeAt, type Origin } from './nodes.js';
import type { Project } from './project.js';

export type Written = string | number | boolean | null | undefined | Written[] | { [key: string]: Written };
export type Fields = Record<string, Written>;

export interface Context {
  readonly project: Project;
  readonly disk: Disk;
  readonly findings: Findings;
}

export class Draft {
  readonly fields: Fields = {};
  /** For the manifest's faults, which must name a line of the Compose file. */
  readonly origins: [Path, Origin][] = [];
  /** Its environment, with that of its files. */
  readonly variables = new Map<string, string>();

  constructor(
    /** In the Compose file. */
    readonly written: string,
    /** In the manifest. */
    readonly name: string,
    readonly service: Node,
    readonly isJob: boolean,
  ) {}

  at(...keys: string[]): Node | undefined {
    return nodeAt(this.service, ...keys);
  }

  set(key: string, value: Written, from: Node | undefined): void {
    if (value === undefined) return;
    this.fields[key] = value;
    if (from) this.origins.push([[key], from.at]);
  }

  /** Sets one entry of a mapping. */
  put(key: string, name: string, value: Written, from: Node): void {
    Object.defineProperty((this.fields[key] ??= {}), name, {
      value,
      enumerable: true,
      configurable: true,
      writable: true,
    });
    this.origins.push([[key, name], from.at]);
  }

  /** Adds to a list that has no repeats. */
  add(key: string, value: Written, from: Node): void {
    const list = (this.fields[key] ??= []) as Written[];
    if (list.includes(value)) return;
    if (list.length === 0) this.origins.push([[key], from.at]);
    this.origins.push([[key, list.push(value) - 1], from.at]);
  }
}

/** Text that a manifest will not search for references. */
export function literal(text: string): string {
  return text.replaceAll('${{', () => '$${{');
}

/** The nearest thing to a Compose name that a manifest takes as a name. */
export function nameFor(written: string): string {
  const name = written.toLowerCase().replace(/[^a-z0-9_-]+|_{2,}/g, '-');
  return name.replace(/^[_-]+/, '').slice(0, 63);
}
