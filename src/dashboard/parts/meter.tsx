import type { JSX } from 'preact';

export function Meter({
  label,
  used,
  of,
  format,
}: {
  label?: string;
  used: number;
  of: number;
  format: (amount: number) => string;
}): JSX.Element {
  const percent = Math.min(100, (100 * used) / (of || 1));
  return (
    <div class="meter">
      <div>
        {label && <span>{label}</span>}
        <span class="muted">
          {format(used)} of {format(of)}
        </span>
      </div>
      <Bar of={100} parts={[[percent >= 90 ? 'warn' : 'busy', percent]]} />
    </div>
  );
}

/** It repeats numbers that stand beside it, so a screen reader skips it. */
export function Bar({ of, parts }: { of: number; parts: [tone: string, amount: number][] }): JSX.Element {
  return (
    <div class="bar" aria-hidden="true">
      {parts.map(
        ([tone, amount], at) =>
          amount > 0 && <i key={at} class={tone} style={{ width: `${(100 * amount) / (of || 1)}%` }} />,
      )}
    </div>
  );
}
