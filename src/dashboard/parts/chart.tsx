import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { clockTime } from '../format.js';

const [WIDTH, HEIGHT] = [600, 100];
const SHORTEST_SPAN_MS = 60_000;
const HEADROOM = 1.4;

/** The oldest first. */
export type Series = readonly { readonly timeMs: number; readonly value: number }[];

interface ChartProps {
  label: string;
  series: readonly Series[];
  /** The scale is at least this high, so that noise looks like noise. */
  floor: number;
  note?: string;
  /** Moments to mark, such as deploys. */
  marks?: readonly { timeMs: number; label: string }[];
  format: (value: number) => string;
}

/** A line for each series. Above them stands their range, now or where the pointer is. */
export function Chart({ label, series, floor, note, marks = [], format }: ChartProps): JSX.Element {
  const [pointed, setPointed] = useState<number>();
  const points = series.flat();
  const endMs = Math.max(...points.map(({ timeMs }) => timeMs));
  const startMs = Math.min(endMs - SHORTEST_SPAN_MS, ...points.map(({ timeMs }) => timeMs));
  const top = Math.max(floor, ...points.map(({ value }) => value * HEADROOM));
  const x = (timeMs: number): string => ((WIDTH * (timeMs - startMs)) / (endMs - startMs)).toFixed(1);
  const path = (line: Series): string =>
    line.map(({ timeMs, value }) => `${x(timeMs)},${(HEIGHT * (1 - value / top)).toFixed(1)}`).join(' ');
  const atMs = startMs + (pointed ?? 1) * (endMs - startMs);
  const values = series.flatMap((line) => line.findLast(({ timeMs }) => timeMs <= atMs)?.value ?? []);
  const range =
    values.length === 0 ? '–' : [...new Set([Math.min(...values), Math.max(...values)].map(format))].join(' – ');
  function point({ clientX, currentTarget }: PointerEvent): void {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    setPointed((clientX - left) / width);
  }
  return (
    <figure class="chart">
      <figcaption>
        <span>
          <span class="muted">{label}</span> <strong>{range}</strong>
        </span>
        <span class="muted small">
          {pointed === undefined
            ? note
            : [clockTime(atMs), marks.findLast(({ timeMs }) => timeMs <= atMs)?.label].filter(Boolean).join(', ')}
        </span>
      </figcaption>
      <span class="scale">{format(top)}</span>
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        preserveAspectRatio="none"
        aria-hidden="true"
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        <g>
          {series.map((line, at) => (
            <polygon
              key={at}
              opacity={0.16 / series.length}
              points={`${x(line[0]!.timeMs)},${HEIGHT} ${path(line)} ${x(line.at(-1)!.timeMs)},${HEIGHT}`}
            />
          ))}
        </g>
        {series.map((line, at) => (
          <polyline key={at} points={`${path(line)} ${path(line.slice(-1))}`} />
        ))}
        {marks.map(
          ({ timeMs, label }) =>
            timeMs >= startMs && (
              <line
                key={label}
                class="mark"
                x1={x(Math.min(timeMs, endMs))}
                x2={x(Math.min(timeMs, endMs))}
                y1={0}
                y2={HEIGHT}
              >
                <title>{label}</title>
              </line>
            ),
        )}
        {pointed !== undefined && <line x1={x(atMs)} x2={x(atMs)} y1={0} y2={HEIGHT} />}
      </svg>
      <p class="axis">
        <span>{clockTime(startMs)}</span>
        <span>{clockTime(endMs)}</span>
      </p>
    </figure>
  );
}
