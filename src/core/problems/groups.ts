/** Items in named groups. A group that has become empty takes no room. */
export class Groups<Item> {
  readonly #all = new Map<string, Set<Item>>();

  get names(): Iterable<string> {
    return this.#all.keys();
  }

  get(name: string): ReadonlySet<Item> | undefined {
    return this.#all.get(name);
  }

  add(name: string, item: Item): void {
    this.#all.set(name, (this.#all.get(name) ?? new Set<Item>()).add(item));
  }

  delete(name: string, item: Item): void {
    const items = this.#all.get(name);
    if (items?.delete(item) && items.size === 0) this.#all.delete(name);
  }
}
