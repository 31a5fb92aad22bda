// Prometheus's text format. Measuring is a few additions here, and everything else waits until a scrape.

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

export type Labels = Readonly<Record<string, string | number>>;
/** One value, or a value for each set of labels. */
export type Samples<Value = number> = Value | (readonly [Labels, Value])[];

export interface Distribution {
  readonly bounds: readonly number[];
  /** How many fell up to each bound, and then beyond the last. Not cumulative. */
  readonly counts: readonly number[];
  readonly sum: number;
}

const SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];

export class Durations implements Distribution {
  readonly bounds = SECONDS;
  readonly counts = Array.from({ length: SECONDS.length + 1 }, () => 0);
  sum = 0;

  addMs(durationMs: number): void {
    const seconds = durationMs / 1000;
    let bucket = 0;
    while (bucket < SECONDS.length && seconds > SECONDS[bucket]!) bucket++;
    this.counts[bucket]!++;
    this.sum += seconds;
  }
}

const escape = (text: string): string => text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function line(name: string, labels: Labels, value: number): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escape(String(text))}"`);
  return `skep_${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

function family<Value>(type: string, linesOf: (name: string, labels: Labels, value: Value) => string) {
  return (name: string, help: string, samples: Samples<Value>): string => {
    const all = (Array.isArray(samples) ? samples : [[{}, samples]]) as [Labels, Value][];
    const lines = all.map(([labels, value]) => linesOf(name, labels, value));
    return `# HELP skep_${name} ${help}\n# TYPE skep_${name} ${type}\n${lines.join('')}`;
  };
}

/** Each of these gives the text of one metric, whose name gets `skep_` in front. */
export const gauge = family('gauge', line);
export const counter = family('counter', line);
export const histogram = family<Distribution>('histogram', (name, labels, { bounds, counts, sum }) => {
  let total = 0;
  const buckets = counts.map((count, at) =>
    line(`${name}_bucket`, { ...labels, le: bounds[at] ?? '+Inf' }, (total += count)),
  );
  return buckets.join('') + line(`${name}_sum`, labels, sum) + line(`${name}_count`, labels, total);
});

/** The samples of a table, with its keys as the values of one label. */
export function labelled<Value>(label: string, values: Readonly<Record<string, Value>>): [Labels, Value][] {
  return Object.entries(values).map(([key, value]) => [{ [label]: key }, value]);
}
