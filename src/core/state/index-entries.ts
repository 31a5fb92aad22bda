/** The names under which an index lists a record. */
export type NamesOf<Value> = (value: Value, key: string) => string | readonly string[] | undefined;

const NONE: ReadonlyMap<string, never> = new Map<string, never>();

/** The content of one secondary index: for each name, the records that have it, by their own keys. */
export class IndexEntries<Value> {
  readonly #byName = new Map<string, Map<string, Value>>();

  constructor(
    private readonly namesOf: NamesOf<Value>,
    records: ReadonlyMap<string, Value>,
  ) {
    for (const [key, value] of records) this.replace(key, undefined, value);
  }

  get(name: string): ReadonlyMap<string, Value> {
    return this.#byName.get(name) ?? NONE;
  }

  /** A record that keeps a name keeps its place among the others of that name. */
  replace(key: string, before: Value | undefined, after: Value | undefined): void {
    const names = this.#names(key, after);
    for (const name of this.#names(key, before)) {
      if (names.includes(name)) continue;
      const listed = this.#byName.get(name);
      if (listed?.delete(key) && listed.size === 0) this.#byName.delete(name);
    }
    for (const name of names) this.#byName.set(name, (this.#byName.get(name) ?? new Map()).set(key, after));
  }

  #names(key: string, value: Value | undefined): readonly string[] {
    const names = value === undefined ? undefined : this.namesOf(value, key);
    return typeof names === 'string' ? [names] : (names ?? []);
  }
}
