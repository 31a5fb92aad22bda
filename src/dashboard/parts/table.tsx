import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Page, PageQuery } from '../../api/overview.js';
import { formatNumber } from '../format.js';
import { linkWith, place, type Query, setQuery } from '../navigation.js';
import { useStore } from '../store.js';
import { Empty } from './layout.js';

export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

/** By column, what the server calls its order. The list's usual order has the empty name. */
export type Orders = Record<string, string>;

const FIRST_PAGE = { after: undefined, before: undefined };

function ColumnName({ name, sort }: { name: string; sort: string | undefined }): JSX.Element {
  const { query } = useStore(place);
  if (sort === undefined) return <th scope="col">{name}</th>;
  const order = (query.sort ?? '') !== sort ? undefined : query.order === 'descending' ? query.order : 'ascending';
  return (
    <th scope="col" aria-sort={order}>
      <button
        onClick={() => setQuery({ sort, order: order === 'ascending' ? 'descending' : undefined, ...FIRST_PAGE })}
      >
        {name}
      </button>
    </th>
  );
}

/** On a phone each row becomes a block, in which a cell shows its column's name. */
export function Table<Row>({
  rows,
  columns,
  keyOf,
  orders = {},
}: {
  rows: readonly Row[];
  columns: Columns<Row>;
  keyOf: (row: Row) => string;
  orders?: Orders;
}): JSX.Element {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((name) => (
              <ColumnName key={name} name={name} sort={orders[name]} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {Object.entries(columns).map(([name, show]) => (
                <td key={name} data-column={name}>
                  {show(row) || undefined}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function usePageQuery(): PageQuery {
  const { q, state, sort, order, after, before } = useStore(place).query;
  return { q, state, sort, order: order === 'descending' ? order : undefined, after, before };
}

/** The text stays, and the keyboard shortcuts work again. */
function leaveOnEscape(event: KeyboardEvent): void {
  if (event.key !== 'Escape') return;
  event.preventDefault();
  (event.target as Element).parentElement?.closest<HTMLElement>('[tabindex]')?.focus({ preventScroll: true });
}

export function Filter({ label, name = 'q' }: { label: string; name?: string }): JSX.Element {
  return (
    <input
      type="search"
      maxLength={255}
      aria-label={label}
      placeholder={label}
      value={useStore(place).query[name] ?? ''}
      onInput={({ currentTarget }) => setQuery({ [name]: currentTarget.value, ...FIRST_PAGE })}
      onKeyDown={leaveOnEscape}
    />
  );
}

export function Choice({
  label,
  name,
  options,
}: {
  label: string;
  name: string;
  options: [value: string, text: string][];
}): JSX.Element {
  return (
    <select
      aria-label={label}
      value={useStore(place).query[name] ?? ''}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, ...FIRST_PAGE })}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function StateChoice({ states }: { states: readonly string[] }): JSX.Element {
  return (
    <Choice
      label="State"
      name="state"
      options={[['', 'Any state'], ...states.map((state): [string, string] => [state, state])]}
    />
  );
}

/** Brings the top of a list into view when another of its pages has come. */
export function useTopOfPage<Top extends Element>(page: unknown): { current: Top | null } {
  const top = useRef<Top>(null);
  const shown = useRef(page);
  useLayoutEffect(() => {
    if (shown.current !== page && top.current && top.current.getBoundingClientRect().top < 0)
      top.current.scrollIntoView({ block: 'center' });
    shown.current = page;
  }, [page]);
  return top;
}

export function PagedTable<Row>({
  page,
  empty,
  ...table
}: {
  page: Page<Row>;
  columns: Columns<Row>;
  keyOf: (row: Row) => string;
  orders?: Orders;
  empty: JSX.Element;
}): JSX.Element {
  const { q, state, after, before } = usePageQuery();
  const top = useTopOfPage<HTMLDivElement>(after ?? before);
  const { items, total, offset, previous, next } = page;
  if (total === 0) return q || state ? <Empty title="Nothing matches this filter" /> : empty;
  const link = (label: string, cursor: Query): JSX.Element => (
    <a key={label} class="button" href={linkWith({ ...FIRST_PAGE, ...cursor })}>
      {label}
    </a>
  );
  return (
    <>
      <div ref={top} />
      <Table rows={items} {...table} />
      {items.length < total && (
        <footer class="pager">
          <span class="muted">
            {items.length > 0 ? `${formatNumber(offset + 1)}–${formatNumber(offset + items.length)}` : 'None'} of{' '}
            {formatNumber(total)}
          </span>
          {(offset > 0 || items.length === 0) && link('First page', {})}
          {previous && link('Previous page', { before: previous })}
          {next && link('Next page', { after: next })}
        </footer>
      )}
    </>
  );
}
