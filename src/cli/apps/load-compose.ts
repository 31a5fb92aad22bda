// A Compose project on this machine, as a manifest.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { relative, resolve } from 'node:path';
import { planApp } from '../../api/apps/apps.js';
import { secretValue } from '../../api/apps/secret-values.js';
import type { ApiClient } from '../../client/api-client.js';
import type { ClusterFacts } from '../../compose/binds.js';
import type { Disk } from '../../compose/disk.js';
import type { Fields } from '../../compose/draft.js';
import type { Finding, Findings } from '../../compose/findings.js';
import { composeFileIn } from '../../compose/project.js';
import { manifestText, translateProject, type Translation } from '../../compose/translate.js';
import { type Fault, linesOf } from '../../manifest/faults.js';
import { readManifest } from '../../manifest/read.js';
import { MAX_FILE_BYTES } from '../../manifest/text.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';
import { printable } from '../output/style.js';
import type { LoadedProject, LoadOptions } from './load-manifest.js';
import { readWithSources } from './read-with-sources.js';

const MAX_SHOWN = 100;

export const localDisk: Disk = {
  home: homedir(),
  kindOf(path) {
    try {
      const stats = statSync(path);
      return stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'special';
    } catch (error) {
      // Inside a folder that a container's user has taken over.
      return codeOf(error) === 'EACCES' ? 'folder' : undefined;
    }
  },
  namesIn(folder) {
    try {
      return readdirSync(folder);
    } catch {
      return undefined;
    }
  },
  read(file) {
    try {
      if (statSync(file).size > MAX_FILE_BYTES) return { cause: `${file} holds over 1 MiB` };
      return { content: readFileSync(file) };
    } catch (error) {
      return { cause: `cannot read ${file}: ${causeOf(error)}` };
    }
  },
};

export function hasProject(folder: string): boolean {
  const dotenv = resolve(folder, '.env');
  const isNamed = localDisk.kindOf(dotenv) === 'file' && /^(export )?COMPOSE_FILE\s*=/m.test(readTextFile(dotenv));
  return isNamed || Boolean(process.env.COMPOSE_FILE ?? composeFileIn(localDisk, resolve(folder)));
}

const shown = (file: string): string => relative('.', file);

function linesFor(findings: readonly Finding[]): string[] {
  const sorted = findings.toSorted((a, b) => a.at.file.localeCompare(b.at.file) || a.at.line - b.at.line);
  return sorted.slice(0, MAX_SHOWN).flatMap(({ at, cause }) => linesOf(shown(at.file), [{ ...at, cause }]));
}

function refusal(faults: readonly Finding[], done: string): string {
  const count = faults.length === 1 ? 'a fault' : `${faults.length} faults`;
  return [`the Compose project has ${count}, so nothing was ${done}`, ...linesFor(faults).map(printable)].join('\n');
}

function notesOn(app: string, { files }: Translation, { choices, skipped }: Findings): string[] {
  const listed = skipped.size > 0 ? [`Skipped, since they have no effect in skep: ${[...skipped].join(', ')}`] : [];
  const lines = [...choices.toSorted((a, b) => a.split(':')[0]!.localeCompare(b.split(':')[0]!)), ...listed];
  return [`Read ${files.map(shown).join(', ')} as the app ${app}`, ...lines.map((line) => `  ${line}`)].map(printable);
}

/** A plan of these services, with nothing but their images, shows what those declare and which volumes would go. */
async function askCluster(
  client: ApiClient,
  { app, manifest, mayHoldData }: Translation,
  options: LoadOptions,
): Promise<Map<string, ClusterFacts>> {
  const bare = mayHoldData.map((name): [string, Fields] => {
    const { image, image_credentials, placement } = (manifest.services as Record<string, Fields>)[name]!;
    return [name, image ? { image, image_credentials, placement } : { command: 'true' }];
  });
  const choices = { app: options.app, environment: options.environment, vars: options.vars };
  const declared = { vars: manifest.vars, environments: manifest.environments };
  const question = manifestText({ app, ...declared, services: Object.fromEntries(bare) });
  // Such a fault is better reported at its line, which the full reading does.
  if (!readManifest(question, choices).ok) return new Map();
  const { images = [], changes } = await client.call(planApp, { manifest: question, ...choices });
  return new Map(
    mayHoldData.map((name) => {
      const image = images.find((one) => one.name === name);
      const keys = changes.find((change) => change.name === name)?.fields.map(({ key }) => key) ?? [];
      const liveVolumes = keys.flatMap((key) => /^volumes\.(.*)/.exec(key)?.[1] ?? []);
      return [name, { imageVolumes: image?.volumes ?? (image?.digest ? [] : undefined), liveVolumes }];
    }),
  );
}

/** `done` completes "nothing was …". */
export async function loadCompose(
  folder: string,
  options: LoadOptions,
  client: ApiClient | undefined,
  done = 'applied',
): Promise<LoadedProject & { translation: Translation }> {
  const { app, environment, vars, profiles } = options;
  const request = {
    // An environment that names no app has the project's, whatever --app says.
    app: environment === undefined ? app : undefined,
    profiles,
    folder: resolve(folder),
    files: options.files?.map((file) => resolve(file)),
    shell: process.env,
  };
  function translate(known?: Map<string, ClusterFacts>): { translation: Translation; findings: Findings } {
    const { translation, findings } = translateProject(request, localDisk, known);
    if (!translation) throw new Error(refusal(findings.faults, done));
    return { translation, findings };
  }
  const first = translate();
  const { translation, findings } =
    client && first.translation.mayHoldData.length > 0
      ? translate(await askCluster(client, first.translation, options))
      : first;

  const traced = (faults: Fault[]): Finding[] => faults.map((fault) => translation.traced(fault));
  const loaded = readWithSources(shown(translation.files[0]!), manifestText(translation.manifest), {
    ...{ app, environment, vars },
    leftOut: [...translation.files, ...translation.dataFolders],
    describe: {
      faults: (faults) => refusal(traced(faults), done),
      // The others advise on how to write a manifest.
      warnings: (warnings) => linesFor(traced(warnings).filter(({ at }) => at.key.includes('x-skep'))),
    },
  });
  for (const [name, { variable, value }] of translation.secrets) {
    const [issue] = secretValue.safeParse(value).error?.issues ?? [];
    if (issue) throw new Error(`${variable}, as the secret ${name}, ${issue.message}`);
    loaded.input.secrets = { ...loaded.input.secrets, [name]: value };
  }
  const warnings = [...linesFor(findings.warnings), ...loaded.warnings];
  return { ...loaded, warnings, notes: notesOn(loaded.manifest.app, translation, findings), translation };
}
