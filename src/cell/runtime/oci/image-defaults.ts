// What an image expects of its container, because Docker would provide it.
import { posix } from 'node:path';
import { HOST_NAME_PATTERN } from '../../../manifest/names.js';
import type { SandboxSpec } from '../runtime.js';
import type { Image } from './images/manifests.js';
import type { RootFs } from './images/root-file-systems.js';
import type { Rooted } from './rooted.js';
import type { ContainerUser } from './users.js';

const MAX_HOSTNAME_CHARACTERS = 63;

/** The host name of a service that names one, or has volumes. RabbitMQ, for one, finds its data again only under the same name. */
export function lastingNameOf({ definition: { policy } }: SandboxSpec): string | undefined {
  if (policy && HOST_NAME_PATTERN.test(policy.hostname)) return policy.hostname;
  if (!policy?.owner || policy.volumes.length === 0) return undefined;
  const name = `${policy.owner.app}-${policy.owner.name}`.replaceAll(/[^a-z0-9]/g, '-');
  return name.slice(0, MAX_HOSTNAME_CHARACTERS).replace(/-+$/, '');
}

export function environmentOf(
  { definition }: SandboxSpec,
  { image }: RootFs,
  { hostname, trustedCerts }: { hostname: string; trustedCerts: string | undefined },
): string[] {
  const path = trustedCerts && definition.trustedSystemCertificatesPath;
  return [
    ...(image && definition.policy?.owner ? [`HOSTNAME=${hostname}`] : []),
    ...(image?.env ?? []),
    ...(path ? [`CF_SYSTEM_CERT_PATH=${path}`] : []),
  ];
}

export function entrypointOf({ definition }: SandboxSpec, { image }: RootFs): string[] {
  if (!image) return [];
  if (!definition.policy?.replacesImageCommand) return [...image.entrypoint, ...(image.command ?? [])];
  if (!image.command) throw new Error("the image's registry must answer once before its command can be replaced");
  return image.entrypoint;
}

/** Docker mounts something at each `VOLUME`, so an image need not have those folders. */
export function makeDataFolders(root: Rooted, { volumes = [] }: Image, owner: () => ContainerUser): void {
  for (const path of volumes.map((written) => posix.resolve('/', written))) {
    try {
      if (!root.stat(path)) root.makeFolder(path, owner().onMachine);
    } catch {
      // The work may never use it, and says so itself if it does.
    }
  }
}
