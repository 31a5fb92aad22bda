// The manifest that a Compose project stands for.
import { resolve } from 'node:path';
import { ApiClient, ApiError, UnreachableError } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { isWithin } from '../../compose/paths.js';
import { manifestText } from '../../compose/translate.js';
import { loadCompose, localDisk } from '../apps/load-compose.js';
import type { LoadOptions } from '../apps/load-manifest.js';
import { printable, warn } from '../output/style.js';

const SENSITIVE = /pass|secret|token|credential|(^|_)(pw|pwd|key)($|_)/i;

export interface FromCompose {
  /** Where the manifest belongs, since its paths start there. */
  folder: string;
  text: string;
  /** The files and folders that no upload should hold. */
  leftOut: string[];
  /** Those of the project that are built or mounted. */
  sourceFolders: string[];
  notes: string[];
}

/** Only a cluster can tell that a folder with files in it holds data, but `init` must work without one. */
async function load(target: Target, options: LoadOptions): ReturnType<typeof loadCompose> {
  try {
    return await loadCompose('.', options, new ApiClient(target), 'written');
  } catch (error) {
    if (!(error instanceof UnreachableError || error instanceof ApiError)) throw error;
    const loaded = await loadCompose('.', options, undefined, 'written');
    const names = loaded.translation.mayHoldData.join(', ');
    const doubt = `no cluster could be asked about the images and volumes of ${names}. If one of their "mounts" holds data, move it to "volumes".`;
    return { ...loaded, warnings: [...loaded.warnings, doubt] };
  }
}

export async function fromCompose(target: Target, options: LoadOptions): Promise<FromCompose> {
  const { translation, manifest, notes, warnings } = await load(target, options);
  const { app, folder, files, dataFolders, secrets } = translation;
  // The warnings about uploads are for the next plan, which knows the new .skepignore.
  for (const warning of warnings.filter((line) => !/^the (source|mount) /.test(line))) {
    warn(printable(warning));
  }
  const written = [...manifest.services, ...manifest.jobs].flatMap(({ name }) => {
    const { services = {}, jobs = {} } = translation.manifest as Record<
      string,
      Record<string, { env?: Record<string, unknown> }>
    >;
    return Object.entries((services[name] ?? jobs[name])?.env ?? {});
  });
  const exposed = written.filter(
    ([name, value]) =>
      /:\/\/[^/\s]*:[^/\s]+@/.test(String(value)) || (SENSITIVE.test(name) && !/^(\/|\$\{\{|$)/.test(String(value))),
  );
  const advice = [
    ...[...secrets].map(
      ([name, { variable }]) => `Set the secret ${name} first: printenv ${variable} | skep secret set ${app}/${name}`,
    ),
    ...(exposed.length > 0
      ? [
          `skep.yaml holds the values of ${[...new Set(exposed.map(([name]) => name))].join(', ')}. Before you commit it, run "skep secret import ${app} .env", and write \${{ secrets.NAME }} in their place.`,
        ]
      : []),
  ];
  const uploaded = [...manifest.services, ...manifest.jobs]
    .flatMap(({ source, spec }) => [source, ...(spec.mounts ?? []).map((mount) => mount.source)])
    .flatMap((path) => (path === undefined ? [] : resolve(folder, path)));
  return {
    folder,
    text: manifestText(translation.manifest),
    leftOut: [...files, ...dataFolders],
    sourceFolders: uploaded.filter((path) => isWithin(path, folder) && localDisk.kindOf(path) === 'folder'),
    notes: [...notes, ...advice.map(printable)],
  };
}
