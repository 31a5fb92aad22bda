// The key `build`: a command that runs before each start, or a mapping that is built once for each revision.
import * as z from 'zod';
import { OUTSIDE_DOCKERFILE } from '../model/conventions.js';
import { isMapping, type Mapping, mappingIn } from './mapping.js';
import type { Path, Report } from './faults.js';
import {
  command,
  durationMs,
  isUnset,
  jsonSchemaOf,
  matching,
  parseAs,
  positiveSizeMb,
  section,
  textsOf,
} from './fields.js';
import { egress } from './isolation.js';

const once = section({
  dockerfile: matching('the path of a file', /./)
    .optional()
    .describe('A Dockerfile, relative to `source`. The service or job runs the image that the Dockerfile builds.'),
  target: matching('the name of a stage', /^\w[\w.-]*$/)
    .optional()
    .describe('The stage of the Dockerfile to build. Default: the last stage.'),
  run: command
    .optional()
    .describe('A command that runs once in the `source` folder. Every instance gets the resulting folder.'),
  args: textsOf('a mapping such as { NAME: value }')
    .optional()
    .describe("Values for the Dockerfile's `ARG` lines, or environment variables for `run`."),
  secrets: textsOf("a mapping such as { ID: '${{ secrets.NAME }}' }")
    .optional()
    .describe(
      "Values for the Dockerfile's secret mounts, or environment variables for `run`. Changing a value does not start a new build.",
    ),
  egress: egress
    .optional()
    .describe('The only destinations that the build may connect to. Default: the `egress` of the service or job.'),
  memory: positiveSizeMb
    .optional()
    .describe(
      "The memory that the server reserves for the build. In a container, this is also the build's limit. Default: no reservation, and a limit of 3/4 of the machine's memory.",
    ),
  timeout: durationMs(1000).optional().describe('The build fails if it takes longer than this. Default: `30m`.'),
});
export type WrittenBuild = z.output<typeof once>;

export const build = z
  .unknown()
  .meta({ anyOf: jsonSchemaOf(z.union([command, once])).anyOf })
  .transform((value, context) => parseAs(isMapping(value) ? once : command, value, context));

/** Whether the work runs the image that it builds. */
export function hasDockerfile({ build }: Mapping): boolean {
  return isMapping(build) && !isUnset(build.dockerfile);
}

/** Where a Dockerfile is in its source's archive. One that lies outside the folder is added at the top. */
export function archivedAs(dockerfile: string): string {
  return dockerfile.split('/').includes('..') ? OUTSIDE_DOCKERFILE + encodeURIComponent(dockerfile) : dockerfile;
}

export function checkBuild(work: Mapping, path: Path, report: Report): void {
  const { build } = work;
  if (!isMapping(build)) return;
  const [at, has] = [[...path, 'build'], (key: string): boolean => !isUnset(build[key])];
  if (has('dockerfile') === has('run')) report(at, 'needs either "dockerfile" or "run", such as { run: npm ci }');
  if (isUnset(work.source)) report(at, 'needs a "source" to build from, such as "source: ."');
  if (has('target') && !has('dockerfile')) report([...at, 'target'], 'needs a "dockerfile"');
  for (const key of has('dockerfile') ? ['image', 'stack'] : []) {
    if (!isUnset(work[key])) report([...path, key], 'cannot go with "build.dockerfile", whose FROM names the image');
  }
  if (typeof build.dockerfile === 'string' && build.dockerfile.trim().startsWith('/')) {
    report([...at, 'dockerfile'], 'must be written relative to "source"');
  }
  if (has('run') && work.workdir === '/')
    report([...path, 'workdir'], 'cannot be / with "build.run", which keeps that folder');
  const isPlain = has('run') && isUnset(work.image) && (isUnset(work.stack) || work.stack === 'host');
  if (isPlain && has('egress'))
    report([...at, 'egress'], 'needs a container, since plain processes cannot be confined');
  for (const key of ['args', 'secrets']) {
    for (const name of Object.keys(mappingIn(build[key]))) {
      if (!/^\w[\w.-]*$/.test(name)) report([...at, key, name], 'a name may hold letters, digits, "_", "." and "-"');
    }
  }
}
