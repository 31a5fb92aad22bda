import { join } from 'node:path';
import { listFiles } from '../../../platform/files.js';
import { never } from '../../waiting.js';
import type { Runtime } from '../runtime.js';
import { type OciOptions, stackOf } from './options.js';

/** Stands in for the runtime, which it opens for the first container, new or left by an earlier run. */
export function lazyOciRuntime(options: OciOptions): Runtime {
  const list = (): string[] => listFiles(join(options.dataFolder.path, 'sandboxes'));
  let opening: Promise<Omit<Runtime, 'runs' | 'made'>> | undefined;
  let opened: Omit<Runtime, 'runs' | 'made'> | undefined;
  let closed = false;
  const open = (): NonNullable<typeof opening> =>
    (opening ??= import('./oci-runtime.js').then(({ OciRuntime }) =>
      closed ? never() : (opened = new OciRuntime(options)),
    ));
  const hadSandboxes = list().length > 0;
  return {
    runs: (rootFs) => /^docker:/i.test(rootFs) || Object.hasOwn(options.stacks, stackOf(rootFs) ?? ''),
    made: (saved) => 'init' in (saved as object),
    create: async (spec, signal, say) => (await open()).create(spec, signal, say),
    lookUpImage: async (request, signal) => (await open()).lookUpImage!(request, signal),
    dropLayers(layers) {
      if (layers.length > 0)
        void open().then(
          (runtime) => runtime.dropLayers!(layers),
          () => {},
        );
    },
    async refreshNetwork() {
      if (opened) return opened.refreshNetwork!();
      if (closed || !(opening ?? (hadSandboxes || options.view!.peers().length > 0))) return;
      await import('./oci-runtime.js');
      if (!closed) await (await open()).refreshNetwork!();
    },
    adopt: async (spec, saved) => (await open()).adopt(spec, saved),
    async remove(key) {
      if (opened) return opened.remove(key);
      if (!hadSandboxes) return;
      // Not through `open`, which never settles once the cell is closing.
      await import('./oci-runtime.js');
      if (closed) throw new Error('the cell is shutting down');
      return (await open()).remove(key);
    },
    list,
    close() {
      closed = true;
      opened?.close();
    },
  };
}
