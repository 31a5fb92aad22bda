export const MILLISECOND_NS = 1_000_000n;
export const SECOND_NS = 1000n * MILLISECOND_NS;
export const MINUTE_NS = 60n * SECOND_NS;
const HOUR_NS = 60n * MINUTE_NS;

function decimal(ns: bigint, digits: number): string {
  const unit = 10n ** BigInt(digits);
  return `${ns / unit}.${String(ns % unit).padStart(digits, '0')}`.replace(/\.?0*$/, '');
}

/** As Go prints a duration: `1.5ms`, `30s`, `1h0m0s`. */
export function formatDuration(ns: bigint): string {
  if (ns < 0n) return `-${formatDuration(-ns)}`;
  if (ns === 0n) return '0s';
  if (ns < 1000n) return `${ns}ns`;
  if (ns < MILLISECOND_NS) return `${decimal(ns, 3)}µs`;
  if (ns < SECOND_NS) return `${decimal(ns, 6)}ms`;
  const hours = ns >= HOUR_NS ? `${ns / HOUR_NS}h` : '';
  const minutes = ns >= MINUTE_NS ? `${(ns % HOUR_NS) / MINUTE_NS}m` : '';
  return `${hours}${minutes}${decimal(ns % MINUTE_NS, 9)}s`;
}
