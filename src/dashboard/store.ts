import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that outlives the components that show it. */
export class Store<Value> {
  readonly #listeners = new Set<() => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    if (value === this.value) return;
    this.value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [, redraw] = useState({});
  useLayoutEffect(() => store.listen(() => redraw({})), [store]);
  return store.value;
}

/** Kept by the browser, unless it has been told to keep nothing. */
export function savedStore(name: string): Store<string | undefined> {
  const key = `skep-${name}`;
  const store = new Store<string | undefined>(undefined);
  try {
    store.value = localStorage.getItem(key) ?? undefined;
    store.listen(() => (store.value ? localStorage.setItem(key, store.value) : localStorage.removeItem(key)));
    addEventListener('storage', (event) => event.key === key && store.set(event.newValue ?? undefined));
  } catch {
    // It then lasts until the page is closed.
  }
  return store;
}
