import type { FlatRows, StoreOptions } from './encrypted-store.js';
import type { Election, Store, StoredRow } from './store.js';
import { StoreThread } from './thread/store-thread.js';

function electionOf(thread: StoreThread): Election {
  return {
    look: () => thread.call('look'),
    take: (beat, durationMs) => thread.call('take', beat, durationMs),
    renew: () => thread.call('renew'),
    release: () => thread.call('release'),
  };
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const thread = new StoreThread(options);
  try {
    await thread.opened;
  } catch (error) {
    await thread.terminate();
    throw error;
  }
  return {
    election: options.location.kind === 'postgres' ? electionOf(thread) : undefined,
    async *load() {
      for await (const flat of thread.stream('load')) {
        const rows: StoredRow[] = [];
        for (let at = 0; at < flat.length; at += 3)
          rows.push({ kind: flat[at]!, key: flat[at + 1]!, value: flat[at + 2]! });
        yield rows;
      }
    },
    commit(writes) {
      const flat: FlatRows = [];
      for (const { kind, key, value } of writes) flat.push(kind, key, value);
      return thread.call('commit', flat);
    },
    async settle(name, make) {
      return (await thread.call('settle', name)) ?? (await thread.call('settle', name, await make()))!;
    },
    blobs: {
      putChunk: (name, index, bytes) => thread.call('putChunk', name, index, bytes),
      getChunk: (name, index) => thread.call('getChunk', name, index),
      remove: (name) => thread.call('removeBlob', name),
      names: () => thread.call('blobNames'),
    },
    backup: () => thread.stream('backup'),
    rotateKey: () => thread.stream('rotateKey'),
    async close() {
      await thread.call('close').catch(() => {});
      await thread.terminate();
    },
  };
}
