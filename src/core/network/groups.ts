const NOBODY: ReadonlySet<never> = new Set();

/** Sets by name. An empty one takes no room. */
export class Groups<Member> {
  readonly #all = new Map<string, Set<Member>>();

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
