import * as z from 'zod';
import { type CellFeature, featuresNeededBy } from '../../api/features.js';
import type { DesiredLRP, TaskDefinition } from '../../model/schemas.js';

/** What a container takes from its cell, besides one container slot. */
export const reservation = z
  .object({
    memoryMb: z.number(),
    diskMb: z.number(),
    /** Extended resources, by name. */
    resources: z.record(z.string(), z.number()).readonly().optional(),
    /** The ids of volumes, each of which one container holds at a time. */
    volumes: z.array(z.string()).readonly().optional(),
  })
  .readonly();
export type Reservation = z.infer<typeof reservation>;

/** Everything that decides where work can go. */
export interface Needs {
  /** Equal for equal needs. */
  readonly key: string;
  readonly scheme: string;
  /** For a preloaded root file system. */
  readonly stack?: string;
  readonly tags: readonly string[];
  readonly volumeDrivers: readonly string[];
  readonly labels: Readonly<Record<string, string>>;
  readonly tolerate: readonly string[];
  /** The only cell that will do. */
  readonly cellId?: string;
  /** What the cell's release of skep must be able to do. */
  readonly features: readonly CellFeature[];
  readonly reservation: Reservation;
}

export const NOTHING_RESERVED: Reservation = { memoryMb: 0, diskMb: 0 };

const MAX_SHARED = 10_000;
/** Most LRPs need the same as many others, and so can share one object. */
const shared = new Map<string, Needs>();

/** The fields of an LRP or a task that its needs follow from. */
export const NEEDS_FIELDS = ['rootFs', 'placementTags', 'volumeMounts', 'memoryMb', 'diskMb', 'policy'] as const;

export function needsOf({
  rootFs,
  placementTags,
  volumeMounts,
  memoryMb,
  diskMb,
  policy,
}: Pick<DesiredLRP | TaskDefinition, (typeof NEEDS_FIELDS)[number]>): Needs {
  const [, written = '', rest] = /^([^:]*):([^?#]*)/.exec(rootFs) ?? [];
  const scheme = written.toLowerCase();
  const { labels = {}, needs: resources = {}, tolerate = [], cellId } = policy?.placement ?? {};
  const needs = {
    scheme,
    stack: scheme === 'preloaded' || scheme === 'preloaded+layer' ? rest : undefined,
    tags: placementTags,
    volumeDrivers: volumeMounts.map(({ driver }) => driver),
    labels,
    tolerate,
    cellId: cellId || undefined,
    features: featuresNeededBy(policy),
    reservation: {
      memoryMb,
      diskMb,
      resources: Object.keys(resources).length > 0 ? resources : undefined,
      volumes: policy?.volumes.length ? policy.volumes.map(({ id }) => id) : undefined,
    },
  };
  const key = JSON.stringify(needs);
  if (shared.size >= MAX_SHARED) shared.clear();
  if (!shared.has(key)) shared.set(key, { key, ...needs });
  return shared.get(key)!;
}
