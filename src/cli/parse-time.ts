import { parseDurationMs } from '../manifest/units.js';
import { UsageError } from './usage-error.js';

/** The value of `--since` or `--until`, in ISO form. */
export function parseTime(flag: string, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const agoMs = parseDurationMs(text);
  // A date alone would count as UTC, although a date with a time counts as local.
  const written = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : NaN;
  const ms = agoMs === undefined ? written : Math.max(0, Date.now() - agoMs);
  // Date takes 30 February for a day in March.
  const day = agoMs === undefined ? text.slice(0, 10) : undefined;
  if (Number.isNaN(ms) || (day && new Date(day).toJSON()?.slice(0, 10) !== day))
    throw new UsageError(`${flag} takes a duration such as 2h or a time such as 2026-03-01T14:30, not "${text}"`);
  return new Date(ms).toISOString();
}
