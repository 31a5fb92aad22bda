const AT_ONCE = 10;

/**
 * Works on each item once those that it waits for have succeeded, several at a time. `work` says whether it succeeded.
 * Settles only when all work has ended, with whether every item succeeded.
 */
export async function inOrder<Item extends { name: string }>(
  items: readonly Item[],
  waitsFor: (item: Item) => readonly string[],
  work: (item: Item) => Promise<boolean>,
): Promise<boolean> {
  const unfinished = new Set(items.map(({ name }) => name));
  const waiting = new Map(items.map((item) => [item, waitsFor(item)]));
  const running = new Set<Promise<void>>();
  const thrown: unknown[] = [];
  for (;;) {
    for (const [item, names] of waiting) {
      if (running.size >= AT_ONCE || thrown.length > 0) break;
      if (names.some((name) => unfinished.has(name))) continue;
      waiting.delete(item);
      const job: Promise<void> = work(item)
        .then(
          (succeeded) => void (succeeded && unfinished.delete(item.name)),
          (error: unknown) => void thrown.push(error),
        )
        .finally(() => running.delete(job));
      running.add(job);
    }
    if (running.size === 0) break;
    await Promise.race(running);
  }
  if (thrown.length > 0) throw thrown[0];
  return unfinished.size === 0;
}
