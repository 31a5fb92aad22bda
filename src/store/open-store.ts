import type { FlatRows, StoreOptions } from './encrypted-store.js';
import type { CatchUpPage, Role, Store, StoredRow } from './store.js';
import { unpackRows } from './thread/packed-rows.js';
import { StoreThread } from './thread/store-thread.js';

function sharingOf(thread: () => StoreThread): Pick<Store, 'election' | 'roster'> {
  let ownName: string | undefined;
  return {
    election: {
      look: () => thread().call('look', ownName),
      take: (beat, durationMs) => thread().call('take', beat, durationMs),
      renew: (durationMs) => thread().call('renew', durationMs),
      isHolderConnected: () => thread().call('isHolderConnected'),
      release: () => thread().call('release'),
    },
    roster: {
      introduce: (name) => void (ownName = name),
      standbys: () => thread().call('standbys'),
    },
  };
}

export async function openStore(options: StoreOptions): Promise<Store> {
  let current = new StoreThread(options);
  try {
    await current.opened;
  } catch (error) {
    await current.terminate();
    throw error;
  }
  let loadedBy = current;
  let closed = false;

  /** One that has died, as for lack of memory, is replaced when it is next needed. */
  function thread(): StoreThread {
    if (current.hasEnded && !closed) current = new StoreThread(options);
    return current;
  }

  async function* catchUp(since: string | undefined, role: Role): AsyncGenerator<CatchUpPage> {
    if (role === 'leader') loadedBy = thread();
    for await (const page of thread().stream('catchUp', since, role)) yield { ...page, rows: unpackRows(page.rows) };
  }

  return {
    ...(options.location.kind === 'postgres' && { ...sharingOf(thread), catchUp }),
    async *load() {
      loadedBy = thread();
      for await (const page of loadedBy.stream('load')) yield unpackRows(page) as StoredRow[];
    },
    commit(writes) {
      // The database was not locked between the two threads, so another server may have written to it.
      if (thread() !== loadedBy) return Promise.reject(new Error("the store's thread ended, and was started again"));
      const flat: FlatRows = [];
      for (const { kind, key, value } of writes) flat.push(kind, key, value);
      return loadedBy.call('commit', flat);
    },
    async settle(name, make) {
      return (await thread().call('settle', name)) ?? (await thread().call('settle', name, await make()))!;
    },
    blobs: {
      putChunk: (name, index, bytes) => thread().call('putChunk', name, index, bytes),
      getChunk: (name, index) => thread().call('getChunk', name, index),
      remove: (name) => thread().call('removeBlob', name),
      names: () => thread().call('blobNames'),
    },
    backup: () => thread().stream('backup'),
    rotateKey: () => thread().stream('rotateKey'),
    async close() {
      closed = true;
      await current.call('close').catch(() => {});
      await current.terminate();
    },
  };
}
