// Diego's own wording, for the lines and reasons that its clients know.
import { formatDuration as formatNs } from '../model/go/duration.js';

/** As Go prints a duration: `500ms`, `2s`, `1m30s`. */
export function formatDuration(ms: number): string {
  return formatNs(ms < 1000 ? BigInt(Math.round(ms * 1000)) * 1000n : BigInt(Math.round(ms)) * 1_000_000n);
}

/** `512B`, `1.5K`, `20M`. */
export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))}${'BKMGT'[power]}`;
}
