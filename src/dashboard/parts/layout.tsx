import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { linkTo } from '../navigation.js';
import type { Live } from '../server/use-live.js';

export interface Parent {
  children?: ComponentChildren;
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
