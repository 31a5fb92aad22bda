import { InvalidArgumentError } from 'commander';
import { LONGEST_LIFETIME_MS } from '../../api/identity-names.js';
import { parseDurationMs } from '../../manifest/units.js';
import { warn } from '../output/style.js';

export function parseLifetime(text: string): number {
  const ms = parseDurationMs(text) ?? 0;
  if (ms < 1000 || ms > LONGEST_LIFETIME_MS) {
    throw new InvalidArgumentError('Write a duration from 1s to 10y, such as 30m, 90d or 1y.');
  }
  if (/^\d+ ?M$/.test(text)) warn(`${text} is minutes; for months, write days, such as 90d`);
  return ms;
}
