import type { JSX } from 'preact';
import { formatSpan } from '../../api/format.js';
import { visibleText } from '../../api/log-text.js';
import { serverNowMs } from '../server/session.js';
import { Store, useStore } from '../store.js';

const TONES: Record<string, RegExp> = {
  good: /^(healthy|running|ready|live|succeeded|active|standby|in use)$/,
  bad: /^(failed|interrupted|crashed|lost|blocked|suspect|faulty|missing)$/,
  warn: /^(degraded|waiting|unreachable|disconnected|stopped|draining|drained|unclaimed)$/,
  busy: /^(\w+ing)$/,
};

export const toneOf = (state: string): string => Object.keys(TONES).find((tone) => TONES[tone]!.test(state)) ?? 'plain';

export function Badge({ state }: { state: string }): JSX.Element {
  return <span class={`badge ${toneOf(state)}`}>{state}</span>;
}

const seconds = new Store(0);
setInterval(() => seconds.set(seconds.value + 1), 1000);

export function Ago({ time }: { time: string }): JSX.Element {
  useStore(seconds);
  const ageMs = serverNowMs() - Date.parse(time);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ageMs < -2000 ? `in ${formatSpan(-ageMs)}` : `${formatSpan(ageMs)} ago`}
    </time>
  );
}

export function Chips({ items }: { items: readonly string[] }): JSX.Element {
  if (items.length === 0) return <span class="muted">none</span>;
  return (
    <span class="chips">
      {items.map((item) => (
        <span key={item} class="chip">
          {item}
        </span>
      ))}
    </span>
  );
}

/** The server's sentences put commands in backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`(skep [^`]*)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>;
}

export function LastLines({ lines, open }: { lines?: readonly string[]; open?: boolean }): JSX.Element | null {
  if (!lines?.length) return null;
  return (
    <details class="last-lines" open={open}>
      <summary>Last lines</summary>
      <pre tabIndex={0}>{lines.map(visibleText).join('\n')}</pre>
    </details>
  );
}
