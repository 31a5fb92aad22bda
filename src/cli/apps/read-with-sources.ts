// A manifest, with all that it names on this machine: sources, mounts, and the files of variables and secrets.
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, resolve } from 'node:path';
import type { ManifestInput } from '../../api/apps/apps.js';
import { secretValue } from '../../api/apps/secret-values.js';
import { archivedAs } from '../../manifest/build.js';
import type { OpenEnvFile } from '../../manifest/env-files.js';
import { describeFaults, type Fault, linesOf } from '../../manifest/faults.js';
import type { Manifest, Mount, Work } from '../../manifest/manifest.js';
import { archiveNameOf } from '../../manifest/mounts.js';
import { readManifest } from '../../manifest/read.js';
import { decodeYaml } from '../../manifest/text.js';
import { causeOf } from '../../platform/errors.js';
import { decodeText } from '../../platform/text.js';
import { dockerIgnores } from './ignore-files.js';
import {
  describeSourceError,
  type Digests,
  digestsOf,
  packFile,
  packSource,
  type SourceArchive,
} from './pack-source.js';

export interface Source extends SourceArchive, Digests {
  /** Such as `source ./web`. */
  name: string;
  /** One service or job that has it, whose last archive is the one to compare it with. */
  user: { name: string; mount?: string };
}

export interface LoadedManifest {
  manifest: Manifest;
  /** For a plan or an apply. */
  input: ManifestInput & Required<Pick<ManifestInput, 'sources' | 'envFiles'>>;
  warnings: string[];
  /** By their names in `input.sources`. */
  sources: Map<string, Source>;
}

export interface ReadingOptions {
  app?: string;
  environment?: string;
  vars?: Record<string, string>;
  /** Files and folders that no archive should hold, besides the manifest. */
  leftOut?: readonly string[];
  /** For a manifest that the user did not write. */
  describe?: { faults(faults: Fault[]): string; warnings(warnings: Fault[]): string[] };
}

type Use = { work: Work; mount?: Mount };

function usesOf(name: string, manifest: Manifest | undefined): Use[] {
  return [...(manifest?.services ?? []), ...(manifest?.jobs ?? [])].flatMap((work): Use[] => [
    ...(work.source === name ? [{ work }] : []),
    ...(work.spec.mounts ?? [])
      .filter(({ source }) => archiveNameOf(source!) === name)
      .map((mount) => ({ work, mount })),
  ]);
}

const dockerfilesOf = (uses: readonly Use[]): string[] =>
  uses.flatMap(({ work, mount }) => (mount ? [] : (work.spec.buildOnce?.dockerfile ?? [])));

/** The Dockerfiles that lie outside a folder, each with its own ignore file if it has one. */
function outsiders(uses: readonly Use[], folder: string): Map<string, string> {
  const paths = dockerfilesOf(uses)
    .filter((path) => archivedAs(path) !== path)
    .flatMap((path) => [path, ...[`${path}.dockerignore`].filter((file) => existsSync(resolve(folder, file)))]);
  return new Map(paths.map((path) => [archivedAs(path), resolve(folder, path)]));
}

/** Matches the paths that no service or job with this folder would read, so that they need not be uploaded. */
function unseenBy(uses: readonly Use[], folder: string): ((path: string) => boolean) | undefined {
  const dockerfiles = dockerfilesOf(uses);
  if (uses[0]?.mount) {
    const kept = uses.map(({ mount }) => new Set(mount!.keep?.map((path) => posix.join(path, '/'))));
    return (path) => kept.every((paths) => paths.has(path));
  }
  return uses.length > 0 && dockerfiles.length === uses.length ? dockerIgnores(folder, dockerfiles) : undefined;
}

/** `content` is taken to be that of `file`. Throws with every fault. */
export function readWithSources(file: string, content: string | Uint8Array, options: ReadingOptions): LoadedManifest {
  const { app, environment, vars, describe } = options;
  const home = realpathSync(dirname(file));
  const files = options.leftOut?.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  const sensitive = new Set<string>();
  const note = (path: string): undefined => {
    if (existsSync(resolve(home, path))) sensitive.add(realpathSync(resolve(home, path)));
  };
  // How a folder is packed depends on what it is for.
  const outline = readManifest(content, {
    ...{ app, environment, vars },
    openEnvFile: (path) => note(path) ?? { content: '' },
    takeSecretFile: (_, path) => note(path),
  });
  const sources = new Map<string, Source>();

  function checkSource(key: string): string | undefined {
    if (sources.has(key)) return undefined;
    const uses = usesOf(key, outline.ok ? outline.manifest : undefined);
    const mountPrefix = archiveNameOf('');
    const isMount = uses[0] ? uses[0].mount !== undefined : key.startsWith(mountPrefix);
    const written = isMount ? key.slice(mountPrefix.length) : key;
    const path = resolve(home, written);
    if (!existsSync(path)) return `there is no ${isMount ? 'file or ' : ''}folder ${path}`;
    const isFolder = statSync(path).isDirectory();
    if (!isFolder && !isMount) return `${path} is a file; name the folder that holds it`;
    const absent = dockerfilesOf(uses).find((dockerfile) => !existsSync(resolve(path, dockerfile)));
    if (absent) return `there is no file ${resolve(path, absent)}, which "build.dockerfile" names`;
    try {
      const real = realpathSync(path);
      const archive = isFolder
        ? packSource(real, join(home, basename(file)), {
            files,
            sensitive,
            ignores: unseenBy(uses, real),
            added: outsiders(uses, path),
          })
        : packFile(real);
      const user = { name: uses[0]?.work.name ?? '', mount: uses[0]?.mount?.path };
      sources.set(key, { ...archive, ...digestsOf(archive), name: `${isMount ? 'mount' : 'source'} ${written}`, user });
      return undefined;
    } catch (error) {
      return describeSourceError(error);
    }
  }

  const envFiles = new Map<string, string>();
  const openEnvFile: OpenEnvFile = (path) => {
    try {
      const content = readFileSync(resolve(home, path));
      envFiles.set(path, decodeYaml(content, { fatal: false }));
      return { content };
    } catch (error) {
      return { cause: `cannot read ${resolve(home, path)}: ${causeOf(error)}` };
    }
  };

  const secrets = new Map<string, string>();
  function takeSecretFile(name: string, path: string): string | undefined {
    try {
      secrets.set(name, decodeText(readFileSync(resolve(home, path)), { fatal: true }));
      return secretValue.safeParse(secrets.get(name)).error?.issues[0]?.message;
    } catch (error) {
      return `cannot read ${resolve(home, path)}: ${causeOf(error)}`;
    }
  }

  const reading = readManifest(content, { app, environment, vars, checkSource, openEnvFile, takeSecretFile });
  if (!reading.ok) throw new Error(describe?.faults(reading.faults) ?? describeFaults(file, reading.faults));
  const warnings = [
    ...(describe?.warnings(reading.warnings) ?? linesOf(file, reading.warnings)),
    ...[...sources.values()].flatMap(({ name, warnings }) => warnings.map((warning) => `the ${name} ${warning}`)),
  ];
  const input = {
    ...{ manifest: reading.text, file, app, environment, vars },
    sources: Object.fromEntries([...sources].map(([key, { sha256 }]) => [key, sha256])),
    envFiles: Object.fromEntries(envFiles),
    secrets: secrets.size > 0 ? Object.fromEntries(secrets) : undefined,
  };
  return { manifest: reading.manifest, input, warnings, sources };
}
