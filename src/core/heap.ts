/** A binary heap: the item of the lowest rank comes out first. An item's rank must not change while it is inside. */
export class Heap<Item> {
  readonly #items: Item[] = [];

  constructor(private readonly rank: (item: Item) => number | bigint) {}

  get size(): number {
    return this.#items.length;
  }

  peek(): Item | undefined {
    return this.#items[0];
  }

  push(item: Item): void {
    const items = this.#items;
    let at = items.length;
    while (at > 0 && this.rank(items[(at - 1) >> 1]!) > this.rank(item)) {
      items[at] = items[(at - 1) >> 1]!;
      at = (at - 1) >> 1;
    }
    items[at] = item;
  }

  pop(): Item | undefined {
    const items = this.#items;
    const [first, last] = [items[0], items.pop()];
    if (last === undefined || items.length === 0) return first;
    let at = 0;
    for (let child = 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && this.rank(items[child + 1]!) < this.rank(items[child]!)) child++;
      if (this.rank(items[child]!) >= this.rank(last)) break;
      items[at] = items[child]!;
      at = child;
    }
    items[at] = last;
    return first;
  }
}
