import { InvalidArgumentError } from 'commander';
import { LONGEST_LIFETIME_MS } from '../../api/identity-names.js';
import { parseDurationMs } from '../../manifest/units.js';

export function parseLifetime(text: string): number {
  const ms = parseDurationMs(text) ?? 0;
  if (ms < 1000 || ms > LONGEST_LIFETIME_MS) {
    throw new InvalidArgumentError('Write a duration from 1s to 10 years, such as 30m or 90d.');
  }
  return ms;
}
