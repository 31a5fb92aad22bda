import { serve } from '../../plugin/index.js';
import { tools } from './tools.js';

/** What the launchers that `skep plugin install` writes run. */
export async function servePlugin(kind: string): Promise<void> {
  if (kind === 'provider') await serve({ provider: (await import('../../terraform/provider.js')).skepProvider(tools) });
  else await serve({ provisioner: (await import('../../terraform/provisioner.js')).skepProvisioner(tools) });
}
