const NUMBER = String.raw`(\d+(?:\.\d+)?|\.\d+)`;
const SIZE = new RegExp(String.raw`^${NUMBER}\s*(?:([kmgt])(?:i?b|i)?|(kilo|mega|giga|tera)?bytes?|b)$`);
const DURATION_PART = new RegExp(String.raw`${NUMBER}\s*([a-z]+)\s*`, 'gy');

const UNITS_OF_TIME: [spellings: RegExp, ms: number][] = [
  [/^(ms|msecs?|millis|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 7 * 86_400_000],
  [/^(y|years?)$/, 365 * 86_400_000],
];

/** A size such as `256Mi` or `1.5 GB`, rounded up to whole MiB. Every unit is a power of 1024. */
export function parseSizeMb(text: string): number | undefined {
  if (text === '0') return 0;
  const [, amount, letter, prefix] = SIZE.exec(text.toLowerCase()) ?? [];
  if (amount === undefined) return undefined;
  const power = 'bkmgt'.indexOf(letter ?? prefix?.[0] ?? 'b');
  return Math.ceil(Number(amount) * 1024 ** (power - 2));
}

/** A duration such as `90s`, `1h30m` or `2 minutes`, in whole milliseconds. */
export function parseDurationMs(text: string): number | undefined {
  if (text === '0') return 0;
  let [totalMs, length] = [0, 0];
  for (const [part, amount, unit] of text.toLowerCase().matchAll(DURATION_PART)) {
    const unitMs = UNITS_OF_TIME.find(([spellings]) => spellings.test(unit!))?.[1];
    if (unitMs === undefined) return undefined;
    totalMs += Number(amount) * unitMs;
    length += part.length;
  }
  return length > 0 && length === text.length ? Math.round(totalMs) : undefined;
}
