import type { ManifestInput } from '../../api/apps/apps.js';
import { describeFaults } from '../../manifest/faults.js';
import { type Manifest, withArtifacts } from '../../manifest/manifest.js';
import { HttpError } from '../http/http-error.js';

/** The manifest of a request, with its artifacts filled in. */
export async function manifestFrom(input: ManifestInput): Promise<Manifest> {
  // A server that is never given a manifest never pays for the YAML parser.
  const { readManifest } = await import('../../manifest/read.js');
  const hashes = new Map(Object.entries(input.sources ?? {}));
  const envFiles = new Map(Object.entries(input.envFiles ?? {}));
  const reading = readManifest(input.manifest, {
    app: input.app,
    environment: input.environment,
    vars: input.vars,
    checkSource: (source) => (hashes.has(source) ? undefined : 'no archive was given for this folder'),
    openEnvFile: (path) =>
      envFiles.has(path) ? { content: envFiles.get(path)! } : { cause: `"envFiles" lacks ${path}` },
  });
  if (!reading.ok)
    throw new HttpError(400, 'InvalidRequest', describeFaults(input.file ?? 'skep.yaml', reading.faults));
  const { resources } = reading.manifest;
  return { ...withArtifacts(reading.manifest, hashes), resources: resources && { ...resources, file: input.file } };
}
