import { Refusal } from '../../runtime.js';

const HOST = String.raw`(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?`;
const COMPONENT = '[a-z0-9][a-z0-9._-]*';
const ROOT_FS = new RegExp(
  String.raw`^[A-Za-z]+://(?:([^/@]*)@)?(${HOST})?/(${COMPONENT}(?:/${COMPONENT})*)(?:#(\w[\w.-]{0,127}|sha256:[0-9a-f]{64})?)?$`,
);
export const DOCKER_HUB = 'registry-1.docker.io';
export const HUB_NAMES = new Set(['docker.io', 'index.docker.io', DOCKER_HUB]);

export interface Credentials {
  username: string;
  password: string;
}

export interface Reference {
  /** `HOST` or `HOST:PORT`. */
  registry: string;
  /** To try in turn. */
  repositories: string[];
  /** A tag or a digest. */
  version: string;
  credentials: Credentials | undefined;
  /** As users write it, without credentials. */
  name: string;
}

/** A name without a registry means Docker Hub, unless the cell has a default of its own. */
export function parseReference(
  { rootFs, imageUsername, imagePassword }: { rootFs: string; imageUsername: string; imagePassword: string },
  defaultRegistry: string | undefined,
): Reference {
  const [, userInfo, written, repository, version = 'latest'] = ROOT_FS.exec(rootFs) ?? [];
  if (repository === undefined) throw new Refusal('the rootfs is not of the form docker://REGISTRY/REPOSITORY#TAG');
  const name = `${written ? `${written}/` : ''}${repository}${version.includes(':') ? '@' : ':'}${version}`;
  const registry = written ?? defaultRegistry ?? DOCKER_HUB;
  const [user = '', password = ''] = userInfo?.split(/:(.*)/s, 2).map(decodeURIComponent) ?? [];
  const given = imageUsername ? { username: imageUsername, password: imagePassword } : { username: user, password };
  const common = { version, name, credentials: given.username ? given : undefined };

  // Docker Hub and its mirrors keep the images that have a plain name under library/.
  const official = repository.includes('/') ? repository : `library/${repository}`;
  if (HUB_NAMES.has(registry)) return { ...common, registry: DOCKER_HUB, repositories: [official] };
  return { ...common, registry, repositories: written ? [repository] : [...new Set([repository, official])] };
}
