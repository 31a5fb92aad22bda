// Compose's sizes and durations, as a manifest writes them.
import { parseDurationMs, parseSizeMb } from '../manifest/units.js';
import { type Node, refuse, textOf } from './nodes.js';

/** Undefined for 0, which in Compose means no limit. */
export function sizeOf(node: Node | undefined, text = node && textOf(node)): string | undefined {
  if (!node || !text || text === '-1') return undefined;
  const mb =
    parseSizeMb(/^[\d.]+$/.test(text) ? `${text}b` : text) ?? refuse(node, 'must be a size such as 512m or 2g');
  return mb === 0 ? undefined : mb % 1024 === 0 ? `${mb / 1024}GB` : `${mb}MB`;
}

export function durationMsOf(node: Node | undefined): number | undefined {
  if (!node?.value) return undefined;
  return (
    parseDurationMs(textOf(node).replace(/[\d.]+(us|µs|ns)$/, '0ms')) ??
    refuse(node, 'must be a duration such as 30s or 1m30s')
  );
}

export function formatDuration(ms: number): string {
  return ms % 1000 > 0 ? `${ms}ms` : ms % 60_000 > 0 || ms === 0 ? `${ms / 1000}s` : `${ms / 60_000}m`;
}
