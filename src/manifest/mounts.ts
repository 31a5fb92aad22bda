// What appears in a container besides its image and its volumes: copies of the project's files, and folders in memory.
import * as z from 'zod';
import { isMapping, type Mapping, mappingIn } from './mapping.js';
import type { Path, Report } from './faults.js';
import { isUnset, listOf, mappingOf, matching, positiveSizeMb, section } from './fields.js';

const PLACE_RULE = 'an absolute path without "..", outside /dev, /proc and /sys';
const PLACE = /^(?!.*\/\.\.(\/|$))(?!\/+(dev|proc|sys)(\/|$))\/.*[^/.]/;

const copy = section({
  source: matching('the path of a file or folder', /./).describe(
    'The file or folder to upload, relative to the manifest.',
  ),
  keep: listOf(matching('a relative path without ".."', /^(?!(.*\/)?\.\.(\/|$))[^/]/))
    .optional()
    .describe("Folders inside the mount, such as `node_modules`, that keep the image's content."),
});

const inMemory = section({
  path: matching(PLACE_RULE, PLACE).describe("The folder's absolute path in the container."),
  size: positiveSizeMb
    .optional()
    .describe("The most data that the folder can hold. Default: half of the machine's memory."),
});

function withShortForm<Section extends z.ZodType>(key: string, fields: Section): z.ZodType<z.output<Section>> {
  const toLongForm = (value: unknown): unknown => (typeof value === 'string' ? { [key]: value } : value);
  return z.preprocess(toLongForm, fields).meta({ type: ['string', 'object'] });
}

export const mountKeys = {
  mounts: mappingOf('a mapping such as { /etc/nginx/nginx.conf: ./nginx.conf }', withShortForm('source', copy))
    .optional()
    .meta({
      description:
        'Your files and folders, by the path at which each container gets its own copy. Each path maps to a source, or to `{ source, keep }`.',
      examples: [{ '/etc/nginx/nginx.conf': './nginx.conf', '/app': { source: './web', keep: ['node_modules'] } }],
    }),
  tmpfs: listOf(withShortForm('path', inMemory))
    .optional()
    .meta({
      description:
        "Folders that a container keeps in memory. Each folder is empty at the start, and its content counts as the container's memory.",
      examples: [['/run', { path: '/cache', size: '64MB' }]],
    }),
};

/** A mount's archive has a name of its own, since one folder is packed differently as a mount and as a `source`. */
export function archiveNameOf(mountSource: string): string {
  return `mount:${mountSource}`;
}

export function checkMounts(
  { mounts, volumes }: Mapping,
  path: Path,
  checkArchive: ((name: string) => string | undefined) | undefined,
  report: Report,
): void {
  const taken = Object.values(mappingIn(volumes));
  for (const [place, mount] of Object.entries(mappingIn(mounts))) {
    const at = [...path, 'mounts', place];
    if (!PLACE.test(place)) report(at, `must be mounted at ${PLACE_RULE}`);
    else if (taken.includes(place)) report(at, 'a volume has this path too');
    const source = isMapping(mount) ? mount.source : mount;
    const cause = typeof source === 'string' && !isUnset(source) && checkArchive?.(archiveNameOf(source.trim()));
    if (cause) report(at, cause);
  }
}
