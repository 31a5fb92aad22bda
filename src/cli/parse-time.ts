import { parseDurationMs } from '../manifest/units.js';
import { UsageError } from './usage-error.js';

function today(): string {
  const now = new Date();
  return new Date(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate())).toISOString().slice(0, 10);
}

/** The value of `--since` or `--until`, in ISO form. */
export function parseTime(flag: string, typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  const text = /^\d\d?:\d\d(:\d\d)?$/.test(typed) ? `${today()}T${typed.replace(/^\d:/, '0$&')}` : typed;
  const agoMs = parseDurationMs(text);
  // A date alone would count as UTC, although a date with a time counts as local.
  const written = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : NaN;
  const ms = agoMs === undefined ? written : Math.max(0, Date.now() - agoMs);
  // Date takes 30 February for a day in March.
  const day = agoMs === undefined ? text.slice(0, 10) : undefined;
  if (Number.isNaN(ms) || (day && new Date(day).toJSON()?.slice(0, 10) !== day))
    throw new UsageError(`${flag} takes a duration such as 2h or a time such as 2026-03-01T14:30, not "${typed}"`);
  return new Date(ms).toISOString();
}
