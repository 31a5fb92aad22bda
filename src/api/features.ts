// What cells and routers can do beyond the first release. Each names its features in its first message, since an older
// one would skip a field that it does not know, and run the work without it.
import * as z from 'zod';
import type { Policy } from '../model/schemas.js';

/** With the manifest keys that need each, for messages. A name is never changed or reused. */
const CELL_FEATURE_KEYS = {
  'image-settings': 'args, workdir, cpus, shm_size, file modes or health.image',
  'image-look-up': 'pinned images',
  'health-host': 'health.host',
  'volume-operations': 'moving, restoring or removing volumes',
  backups: 'backups',
  tunnels: 'run -i',
  mounts: 'mounts, tmpfs, hostname, or health.tcp beside a command',
  builds: 'build.run or build.dockerfile',
  lookout: 'alerts about the server',
  // A cell names this one only if it has the program.
  buildah: 'build.dockerfile',
} as const;
export type CellFeature = keyof typeof CELL_FEATURE_KEYS;

export const CELL_FEATURES = Object.keys(CELL_FEATURE_KEYS) as CellFeature[];
export const ROUTER_FEATURES = ['https', 'http2'] as const;
export type RouterFeature = (typeof ROUTER_FEATURES)[number];

/** The first release sends none, and a later one may send names that this one does not know. */
export const featureNames = z.array(z.string().max(255)).max(1000).optional();

type Need =
  /** Every release has it. */
  | 'released'
  /** Only the server acts on it, or the work is still right on a cell that skips it. */
  | 'harmless'
  /** Needed whenever the field is not at its default. */
  | CellFeature;

/** Every field is listed, so a new one does not compile until it is decided what an older cell may do with it. */
const POLICY_NEEDS: Record<Exclude<keyof Policy, `$${string}`>, Need> = {
  owner: 'released',
  checkFailures: 'released',
  monitorIntervalMs: 'released',
  startupIntervalMs: 'released',
  maxBackoffMs: 'released',
  waitForRoom: 'released',
  stopSignal: 'released',
  stopTimeoutMs: 'released',
  files: 'released',
  endsWithAction: 'released',
  placement: 'released',
  volumes: 'released',
  hostPort: 'released',
  attached: 'harmless',
  cells: 'harmless',
  interactive: 'tunnels',
  masked: 'harmless',
  checkHost: 'health-host',
  workdir: 'image-settings',
  replacesImageCommand: 'image-settings',
  cpuMillis: 'image-settings',
  shmMb: 'image-settings',
  fileModes: 'image-settings',
  imageCheck: 'image-settings',
  copies: 'mounts',
  tmpfsMb: 'mounts',
  hostname: 'mounts',
  monitorsToo: 'mounts',
  build: 'builds',
  dockerfile: 'buildah',
  built: 'builds',
};

const GATED_FIELDS = Object.entries(POLICY_NEEDS).filter(([, need]) => need in CELL_FEATURE_KEYS) as [
  keyof Policy,
  CellFeature,
][];

const isSet = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);

export function featuresNeededBy(policy: Policy | undefined): CellFeature[] {
  return policy ? [...new Set(GATED_FIELDS.filter(([field]) => isSet(policy[field])).map(([, need]) => need))] : [];
}

export function describeFeatures(features: readonly CellFeature[]): string {
  return features.map((feature) => CELL_FEATURE_KEYS[feature]).join('; ');
}
