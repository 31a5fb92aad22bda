import type * as z from 'zod';
import type { Applied, applyApp } from '../../api/apps/apps.js';
import { applyManifest } from '../../core/apps/apply.js';
import { describeFaults } from '../../manifest/faults.js';
import { withArtifacts } from '../../manifest/manifest.js';
import { HttpError, valueOf } from '../http/http-error.js';
import type { ServerParts } from '../parts.js';

export async function apply({ engine }: ServerParts, input: z.output<typeof applyApp.input>): Promise<Applied> {
  // A server that is never given a manifest never pays for the YAML parser.
  const { readManifest } = await import('../../manifest/read.js');
  const hashes = new Map(Object.entries(input.sources ?? {}));
  const reading = readManifest(input.manifest, {
    app: input.app,
    vars: input.vars,
    checkSource: (source) => (hashes.has(source) ? undefined : 'no archive was given for this folder'),
  });
  if (!reading.ok)
    throw new HttpError(400, 'InvalidRequest', describeFaults(input.file ?? 'skep.yaml', reading.faults));
  const manifest = withArtifacts(reading.manifest, hashes);
  return valueOf(await engine.execute((state, context) => applyManifest(state, manifest, context)));
}
