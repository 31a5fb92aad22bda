export const MAX_MANIFEST_BYTES = 1024 * 1024;
export const MAX_NESTING = 64;
export const MAX_INSTANCES = 100_000;
export const MAX_SOURCE_BYTES = 512 * 1024 * 1024;
/** Of one service. */
export const MAX_PORTS = 100;
export const MAX_ALIASES = 50;

/** Half of what Linux takes as one environment variable. */
export const MAX_SECRET_BYTES = 64 * 1024;

/** How long a rollout may go without progress, unless `rollout.deadline` says otherwise. */
export const DEFAULT_DEADLINE_MS = 10 * 60_000;
