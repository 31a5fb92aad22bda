import { join } from 'node:path';
import { listResources } from '../../api/resources.js';
import type { Tools } from '../../terraform/tools.js';
import { LogReader } from '../apps/log-reader.js';
import { reconnecting } from '../reconnect.js';
import { resolveTarget } from '../target.js';

// Terraform starts a plugin several times a run, so what only some calls need is loaded by them.
export const tools: Tools = {
  resolveTarget,
  async packSources({ manifest, folder, app, environment, vars }) {
    const { readWithSources } = await import('../apps/read-with-sources.js');
    const loaded = readWithSources(join(folder, 'skep.yaml'), manifest, { app, environment, vars });
    const { sources: hashes, envFiles, secrets } = loaded.input;
    return {
      hashes,
      envFiles,
      secrets,
      upload: async (client) => (await import('../apps/upload.js')).uploadSources(client, loaded),
    };
  },
  awaitDeploy: async (client, applied) => (await import('../apps/await-healthy.js')).awaitHealthy(client, applied),
  async awaitRemoval(client, app) {
    await (await import('../apps/remove.js')).awaitGone(client, app);
    const { resources } = await client.call(listResources, { app });
    await (await import('../resources/follow.js')).awaitDeleted(client, app, resources);
  },
  reconnecting: (open, signal) => reconnecting(open, { reached: true, signal }),
  runOutput(client, id) {
    const reader = new LogReader(client, { run: id });
    return (options) => reader.read({ ...options, reached: true });
  },
};
