import type { ComponentChildren, JSX } from 'preact';
import { useContext, useEffect } from 'preact/hooks';
import { formatSpan } from '../../api/format.js';
import { visibleText } from '../../api/log-text.js';
import type { Subject } from '../../api/overview.js';
import { subjectName } from '../format.js';
import { linkTo, linkToSubject } from '../navigation.js';
import { serverNowMs } from '../server/session.js';
import type { Live } from '../server/use-live.js';
import { Store, useStore } from '../store.js';
import { Role } from './role.js';

export interface Parent {
  children?: ComponentChildren;
}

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

export function Heading(
  props: Parent & { title: string; under?: [string, string]; badge?: ComponentChildren; note?: ComponentChildren },
): JSX.Element {
  const { title, under, badge, note, children } = props;
  useEffect(() => void (document.title = `${title} · skep`), [title]);
  return (
    <header class="heading">
      <div>
        <div class="title">
          {under && (
            <a class="crumb" href={linkTo([under[1]])}>
              {under[0]}
            </a>
          )}
          <h1>{title}</h1>
          {badge}
        </div>
        {note && <p class="muted">{note}</p>}
      </div>
      <div class="controls">{children}</div>
    </header>
  );
}

export function Panel({
  title,
  beside,
  controls,
  children,
}: Parent & { title: string; beside?: ComponentChildren; controls?: ComponentChildren }): JSX.Element {
  return (
    <section class="panel" aria-label={title} tabIndex={-1}>
      <header>
        <div class="title">
          <h2>{title}</h2>
          {beside}
        </div>
        <div class="controls">{controls}</div>
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** What stands in for a view that has no data yet, or was refused. */
export function Pending({ live }: { live: Live<unknown> }): JSX.Element {
  if (live.refusal) return <Empty title="Nothing to show">{live.refusal}</Empty>;
  return (
    <div class="empty loading" role="status">
      Loading…
    </div>
  );
}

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

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value || <span class="muted">none</span>}</dd>
        </div>
      ))}
    </dl>
  );
}

export function SubjectLink({ subject, index }: { subject: Subject; index?: number }): JSX.Element | null {
  const name = subjectName(subject);
  if (!name) return null;
  return (
    <a class="subject" href={linkToSubject(subject)}>
      {name}
      {index !== undefined && `/${index}`}
    </a>
  );
}

export function CellLink({ id }: { id?: string }): JSX.Element | null {
  if (useContext(Role) === 'deployer') return <>{id}</>;
  return id ? <a href={linkTo(['cells', id])}>{id}</a> : null;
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
