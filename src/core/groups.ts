const NOBODY: ReadonlySet<never> = new Set();

/** Sets by name. An empty one takes no room. */
export class Groups<Member> {
  readonly #all = new Map<string, Set<Member>>();

  get names(): Iterable<string> {
    return this.#all.keys();
  }

  of(name: string): ReadonlySet<Member> {
    return this.#all.get(name) ?? NOBODY;
  }

  add(name: string, member: Member): void {
    this.#all.set(name, (this.#all.get(name) ?? new Set<Member>()).add(member));
  }

  delete(name: string, member: Member): void {
    const group = this.#all.get(name);
    if (group?.delete(member) && group.size === 0) this.#all.delete(name);
  }

  put(name: string, member: Member, isIn: boolean): void {
    if (isIn) this.add(name, member);
    else this.delete(name, member);
  }
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(item);
  }
  return groups;
}
