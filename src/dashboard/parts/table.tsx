import type { ComponentChildren, JSX } from 'preact';
import type { Page, PageQuery } from '../../api/overview.js';
import { number } from '../format.js';
import { linkWith, place, setQuery } from '../navigation.js';
import { useStore } from '../store.js';
import { Empty } from './basics.js';

export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

/** On a phone each row becomes a block, in which a cell shows its column's name. */
export function Table<Row>({
  rows,
  columns,
  keyOf,
}: {
  rows: readonly Row[];
  columns: Columns<Row>;
  keyOf: (row: Row) => string;
}): JSX.Element {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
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
  const { q, after } = useStore(place).query;
  return { q, after };
}

export function Filter({ label, name = 'q' }: { label: string; name?: string }): JSX.Element {
  return (
    <input
      type="search"
      maxLength={255}
      aria-label={label}
      placeholder={label}
      value={useStore(place).query[name] ?? ''}
      onInput={({ currentTarget }) => setQuery({ [name]: currentTarget.value, after: undefined, before: undefined })}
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
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, before: undefined })}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function PagedTable<Row>({
  page,
  empty,
  ...table
}: {
  page: Page<Row>;
  columns: Columns<Row>;
  keyOf: (row: Row) => string;
  empty: JSX.Element;
}): JSX.Element {
  const { q, after } = usePageQuery();
  if (page.total === 0) return q ? <Empty title="Nothing matches this filter" /> : empty;
  return (
    <>
      <Table rows={page.items} {...table} />
      {(after || page.next) && (
        <footer class="pager">
          <span class="muted">
            {page.items.length} of {number(page.total)}
          </span>
          {after && (
            <a class="button" href={linkWith({ after: undefined })}>
              First page
            </a>
          )}
          {page.next && (
            <a class="button" href={linkWith({ after: page.next })}>
              Next page
            </a>
          )}
        </footer>
      )}
    </>
  );
}
