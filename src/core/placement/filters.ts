import { describeFeatures } from '../../api/features.js';
import type { Taint } from '../nodes/nodes.js';
import type { Needs } from '../state/needs.js';
import type { Bidder } from './bidder.js';
import type { VolumeHome } from './volumes.js';

/** Needs, with the place of those of their volumes that exist. */
export interface Demand extends Needs {
  readonly homes: readonly VolumeHome[];
  /** One of them whose cell says that it does not have the data. */
  readonly missing?: string;
}

/** A need that a cell does not meet, in words. */
export interface Unmet {
  readonly problem: string;
  readonly fix: string;
}

/** Something that a cell either offers or does not, however empty it is. */
export interface Filter {
  passes(bidder: Bidder, demand: Demand): boolean;
  /** The placement error when it is the last filter that any cell got to. */
  error(demand: Demand): string;
  /** For a cell that does not pass. */
  explain(bidder: Bidder, demand: Demand): Unmet[];
}

function describeTags(tags: readonly string[]): string {
  const quoted = tags.map((tag) => `"${tag}"`);
  if (quoted.length === 0) return 'no placement tags';
  if (quoted.length === 1) return `placement tag ${quoted[0]}`;
  return `placement tags ${quoted.slice(0, -1).join(', ')} and ${quoted.at(-1)}`;
}

const missingFrom = (have: readonly string[], wanted: readonly string[]): string[] =>
  wanted.filter((tag) => !have.includes(tag));
const formatLabels = (labels: [string, string][]): string[] => labels.map(([key, value]) => `${key}=${value}`);

function missingLabels({ traits }: Bidder, { labels }: Needs): string[] {
  return formatLabels(Object.entries(labels).filter(([key, value]) => traits.labels[key] !== value));
}

function barringTaints({ traits }: Bidder, { tolerate }: Needs): Taint[] {
  return traits.taints.filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !tolerate.includes(key));
}

const volumes: Filter = {
  passes: ({ cell }, { homes }) => homes.every(({ folderId }) => folderId === cell.folderId),
  error: ({ homes }) => `waiting for the cell ${homes[0]?.cellId}, which has its volumes`,
  explain: (_bidder, { homes }) => [
    {
      problem: `its volumes are in the data folder of ${homes[0]?.cellId}`,
      fix: `bring that cell back with that folder, use \`skep volume restore\`, or give up the data with \`skep cells remove ${homes[0]?.cellId}\``,
    },
  ],
};

const data: Filter = {
  passes: (_bidder, { missing }) => missing === undefined,
  error: ({ missing }) => `the data of the volume ${missing} is not on its cell`,
  explain: (_bidder, { missing }) => [
    {
      problem: `does not have the data of the volume ${missing}`,
      fix: 'put its folder back and restart the cell, or use `skep volume restore`',
    },
  ],
};

const namedCell: Filter = {
  passes: ({ cell }, { cellId }) => cellId === undefined || cellId === cell.id,
  error: ({ cellId }) => `waiting for the cell ${cellId}`,
  explain: (_bidder, { cellId }) => [
    { problem: `is not ${cellId}, which the work names`, fix: 'bring that cell back' },
  ],
};

/** `reason` is the cell's `noContainers`. */
function fixForContainers(reason = ''): string {
  if (reason.includes('CAP_')) return 'run the cell as root, with all capabilities';
  const [, packages] = /^it lacks (.*)/.exec(reason) ?? [];
  if (packages) return `run \`apt-get install ${packages.replaceAll(',', '')}\` there, and restart the cell`;
  const [, flag] = /^its (--[\w-]+)/.exec(reason) ?? [];
  return flag ? `correct ${flag}, and restart the cell` : 'run the cell as root';
}

const rootfs: Filter = {
  passes: ({ cell }, { scheme, stack }) =>
    stack === undefined ? cell.schemes.includes(scheme) : cell.stacks.some(({ name }) => name === stack),
  error: () => 'found no compatible cell for required rootfs',
  explain({ cell }, { scheme, stack }) {
    const because = cell.noContainers && stack !== 'host' ? ` (it runs no containers: ${cell.noContainers})` : '';
    if (stack === undefined)
      return [{ problem: `does not run ${scheme} images${because}`, fix: fixForContainers(cell.noContainers) }];
    return [
      {
        problem: `has no stack "${stack}"${because}`,
        fix: `start a cell with --stack ${stack}=${stack === 'host' ? 'host' : 'FOLDER'}`,
      },
    ];
  },
};

const volumeDrivers: Filter = {
  passes: (_bidder, needs) => needs.volumeDrivers.length === 0,
  error: () => 'found no compatible cell with required volume drivers',
  explain: () => [{ problem: 'has no volume drivers', fix: "use a manifest's `volumes` instead of `volume_mounts`" }],
};

const tags: Filter = {
  passes: ({ cell }, needs) =>
    missingFrom(cell.tags, needs.tags).length + missingFrom(needs.tags, cell.tags).length === 0,
  error: (needs) => `found no compatible cell with ${describeTags(needs.tags)}`,
  explain: ({ cell }, needs) => [
    ...missingFrom(cell.tags, needs.tags).map((tag) => ({
      problem: `lacks the tag ${tag}`,
      fix: `start a cell with --tag ${tag}`,
    })),
    ...missingFrom(needs.tags, cell.tags).map((tag) => ({
      problem: `is reserved for the tag ${tag}`,
      fix: `add ${tag} to placement.tags`,
    })),
  ],
};

const labels: Filter = {
  passes: (bidder, needs) => missingLabels(bidder, needs).length === 0,
  error: (needs) => `found no compatible cell with labels ${formatLabels(Object.entries(needs.labels)).join(', ')}`,
  explain: (bidder, needs) =>
    missingLabels(bidder, needs).map((label) => ({
      problem: `lacks the label ${label}`,
      fix: `label a cell, as with --label ${label}`,
    })),
};

const taints: Filter = {
  passes: (bidder, needs) => barringTaints(bidder, needs).length === 0,
  error: () => 'found no compatible cell whose taints are tolerated',
  explain: (bidder, needs) =>
    barringTaints(bidder, needs).map(({ key, effect }) => ({
      problem: `has the taint ${key}:${effect}`,
      fix: `add ${key} to placement.tolerate, or remove the taint`,
    })),
};

/** A cell that is too old for any build is left to the next filter. */
const buildah: Filter = {
  passes: ({ cell: { features: offered = [] } }, needs) =>
    !needs.features.includes('buildah') || offered.includes('buildah') || !offered.includes('builds'),
  error: () => 'found no cell with buildah, which builds a Dockerfile',
  explain: () => [{ problem: 'lacks buildah', fix: 'run `apt-get install buildah` there, and restart the cell' }],
};

const features: Filter = {
  passes: ({ cell }, needs) =>
    needs.features.every((feature) => feature === 'buildah' || cell.features?.includes(feature)),
  error: ({ features: needed }) => `found no cell whose skep is new enough for ${describeFeatures(needed)}`,
  explain: ({ cell }, needs) => [
    {
      problem: `runs a skep too old for ${describeFeatures(needs.features.filter((one) => !cell.features?.includes(one)))}`,
      fix: 'upgrade this cell',
    },
  ],
};

const drain: Filter = {
  passes: ({ draining }) => !draining,
  error: () => 'every compatible cell is drained',
  explain: ({ cell }, { homes }) => [
    {
      problem: 'is drained',
      fix:
        homes[0]?.cellId === cell.id
          ? `undo the drain with \`skep uncordon ${cell.id}\``
          : 'add a cell, or undo the drain with `skep uncordon CELL`',
    },
  ],
};

const faults: Filter = {
  passes: ({ fault }) => fault === undefined,
  error: () => 'no compatible cell can create work, as when its disk is full',
  explain: ({ fault }) => [
    { problem: `cannot create work: ${fault}`, fix: 'free some disk space there, or see its log' },
  ],
};

/** Diego's three are in Diego's order, which decides the placement error. */
export const FILTERS: readonly Filter[] = [
  volumes,
  data,
  namedCell,
  rootfs,
  volumeDrivers,
  tags,
  labels,
  taints,
  buildah,
  features,
  drain,
  faults,
];

export function isCompatible(bidder: Bidder, demand: Demand): boolean {
  return FILTERS.every((filter) => filter.passes(bidder, demand));
}

/** Whether the cell is meant for such work. A full disk or an old release is a fault to report, and no reason to skip it. */
export function suitsForGood(bidder: Bidder, demand: Demand): boolean {
  return mayStayOn(bidder, demand) && taints.passes(bidder, demand);
}

export function mayStayOn(bidder: Bidder, demand: Demand): boolean {
  const offers = (name: string): boolean => Object.hasOwn(bidder.traits.resources, name);
  return (
    [rootfs, tags, labels, drain].every((filter) => filter.passes(bidder, demand)) &&
    Object.keys(demand.reservation.resources ?? {}).every(offers) &&
    !barringTaints(bidder, demand).some(({ effect }) => effect === 'NoExecute')
  );
}
