import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KeyedLocks, Slots } from '../../../../platform/slots.js';
import { bootId } from '../../../machine.js';
import { runScript } from '../../../programs.js';
import { removeTree } from '../../../remove-tree.js';

const FILLS_AT_ONCE = 3;
const DESCRIPTION_FILE = 'layer.json';

export interface Layer {
  bytes: number;
  /** Nothing of the layers below it shows. */
  hidesLower: boolean;
  /** The folders that it says nothing about, and those that hide the lower layers' content. Paths are within it. */
  implied?: string[];
  emptied?: string[];
  /** Some program in it has file capabilities. */
  hasCapabilities?: boolean;
}

/** Until it is synced, a layer counts only during the boot in which it was written. */
type Description = Layer & { unsyncedIn?: string };

/** Short, since the names of all of an image's layers go into one mount's options. */
export function layerId(source: string, firstId: number): string {
  return createHash('sha256').update(`${source} ${firstId}`).digest('base64url').slice(0, 22).replace(/^-/, '_');
}

/** Unpacked layers, shared by all containers. Those not in use go, least recently used first, past the limit. */
export class LayerStore {
  /** Least recently used first. */
  readonly #layers = new Map<string, Layer>();
  readonly #locks = new KeyedLocks();
  readonly #fills = new Slots(FILLS_AT_ONCE);
  readonly #syncs = new Slots(1);
  /** They go as soon as nothing uses them. */
  readonly #unwanted = new Set<string>();
  readonly #bootId = bootId();

  /** `pins` has the ids of the layers that each sandbox uses. */
  constructor(
    readonly folder: string,
    readonly maxBytes: number,
    private readonly pins: Map<string, readonly string[]>,
  ) {
    mkdirSync(folder, { recursive: true });
    const names = readdirSync(folder);
    for (const draft of names.filter((name) => name.startsWith('.'))) removeTree(join(folder, draft)).catch(() => {});
    const found = names
      .filter((name) => !name.startsWith('.'))
      .map((id) => ({ id, usedMs: statSync(join(folder, id)).mtimeMs }));
    for (const { id } of found.sort((a, b) => a.usedMs - b.usedMs)) {
      const description = this.#readDescription(id);
      if (description) this.#layers.set(id, description);
      else this.#discard(id);
      if (description?.unsyncedIn) this.#sync(id);
    }
  }

  treeOf(id: string): string {
    return join(this.folder, id, 'fs');
  }

  has(id: string): boolean {
    return this.#layers.has(id);
  }

  pin(key: string, ids: readonly string[]): void {
    this.pins.set(key, ids);
  }

  unpin(key: string): void {
    if (this.pins.delete(key)) this.#evict();
  }

  drop(ids: readonly string[]): void {
    for (const id of ids) if (this.has(id)) this.#unwanted.add(id);
    this.#evict();
  }

  /** `fill` gets an empty folder for the layer's files, and one for whatever else it needs meanwhile. */
  obtain(id: string, signal: AbortSignal, fill: (tree: string, scratch: string) => Promise<Layer>): Promise<Layer> {
    const make = (): Promise<Layer> => this.#fills.use(() => this.#make(id, fill), signal);
    return this.#locks.hold(id, signal, async () => {
      const layer = this.#layers.get(id) ?? (await make());
      this.#layers.delete(id);
      this.#layers.set(id, layer);
      utimesSync(join(this.folder, id), new Date(), new Date());
      return layer;
    });
  }

  async #make(id: string, fill: (tree: string, scratch: string) => Promise<Layer>): Promise<Layer> {
    const draft = join(this.folder, `.${randomUUID()}`);
    const [tree, scratch] = [join(draft, 'fs'), join(draft, 'scratch')];
    for (const folder of [tree, scratch]) mkdirSync(folder, { recursive: true });
    try {
      const layer = await fill(tree, scratch);
      await removeTree(scratch);
      writeFileSync(join(draft, DESCRIPTION_FILE), JSON.stringify({ ...layer, unsyncedIn: this.#bootId }));
      renameSync(draft, join(this.folder, id));
      this.#layers.set(id, layer);
      this.#sync(id);
      this.#evict();
      return layer;
    } catch (error) {
      await removeTree(draft);
      throw error;
    }
  }

  #sync(id: string): void {
    const layer = this.#layers.get(id)!;
    const sync = async (): Promise<void> => {
      await runScript('exec sync -f "$1"', [this.folder], { background: true });
      const description = JSON.stringify({ ...layer, unsyncedIn: undefined });
      if (this.#layers.get(id) === layer) writeFileSync(join(this.folder, id, DESCRIPTION_FILE), description);
    };
    // If it fails, a reboot costs a pull.
    this.#syncs.use(sync).catch(() => {});
  }

  #evict(): void {
    const pinned = new Set([...this.pins.values()].flat());
    let bytes = [...this.#layers.values()].reduce((sum, layer) => sum + layer.bytes, 0);
    for (const [id, layer] of this.#layers) {
      if (pinned.has(id) || (bytes <= this.maxBytes && !this.#unwanted.has(id))) continue;
      this.#unwanted.delete(id);
      bytes -= layer.bytes;
      this.#layers.delete(id);
      this.#discard(id);
    }
  }

  /** Renamed first, so that a crash cannot leave half a layer that passes for a whole one. */
  #discard(name: string): void {
    const trash = join(this.folder, `.${randomUUID()}`);
    renameSync(join(this.folder, name), trash);
    removeTree(trash).catch(() => {});
  }

  #readDescription(id: string): Description | undefined {
    try {
      const description = JSON.parse(readFileSync(join(this.folder, id, DESCRIPTION_FILE), 'utf8')) as Description;
      return (description.unsyncedIn ?? this.#bootId) === this.#bootId ? description : undefined;
    } catch {
      return undefined;
    }
  }
}
