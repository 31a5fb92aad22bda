// The variables that services and jobs take from `env_file`.
import { readDotenv } from './dotenv.js';
import { FatalFault, linesOf, type Report } from './faults.js';
import { MAX_MANIFEST_BYTES } from './limits.js';
import type { WrittenManifest } from './schema.js';
import { byteLength } from './text.js';

/** Gives the content of the file that a manifest names, or why it cannot. */
export type OpenEnvFile = (path: string) => { content: string | Uint8Array } | { cause: string };

type Variables = Record<string, string>;

/**
 * Puts the variables of each service's and job's files under its `env`. The references in a manifest have been resolved
 * by now, so whatever looks like one in a file stays text.
 */
export function withEnvFiles(
  manifest: WrittenManifest,
  open: OpenEnvFile,
  { report, warn }: { report: Report; warn: Report },
): WrittenManifest {
  const known = new Map<string, Variables>();
  let bytes = 0;

  function variablesIn(file: string, path: string[]): Variables {
    const opened = open(file);
    if ('cause' in opened) return (report(path, opened.cause), {});
    const { values, faults, warnings } = readDotenv(opened.content);
    for (const line of linesOf(file, faults)) report(path, line);
    for (const line of linesOf(file, warnings)) warn(path, line);
    return Object.fromEntries(values);
  }

  function filled<Work extends { env?: Variables; env_file?: string[] }>(
    group: string,
    all: Record<string, Work> = {},
  ): Record<string, Work> {
    const entries = Object.entries(all).map(([name, work]): [string, Work] => {
      const inherited = (work.env_file ?? []).flatMap((file) => {
        if (!known.has(file)) known.set(file, variablesIn(file, [group, name, 'env_file']));
        const variables = Object.entries(known.get(file)!);
        bytes += byteLength(variables.join());
        if (bytes > 8 * MAX_MANIFEST_BYTES) {
          throw new FatalFault(
            1,
            'the files of "env_file" may hold at most 8 MiB, once each service and job has its copy',
          );
        }
        return variables;
      });
      return [name, { ...work, env: { ...Object.fromEntries(inherited), ...work.env } }];
    });
    return Object.fromEntries(entries);
  }

  return { ...manifest, services: filled('services', manifest.services), jobs: filled('jobs', manifest.jobs) };
}
