import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { AppStatus } from '../../../api/apps/status.js';
import { lineMatcher } from '../../../api/log-text.js';
import { counted } from '../../format.js';
import { linkWith, place } from '../../navigation.js';
import { Empty, Pending } from '../../parts/layout.js';
import { Choice, Filter } from '../../parts/table.js';
import { useLive } from '../../server/use-live.js';
import { useStore } from '../../store.js';
import type { Line } from './log-buffer.js';
import { Row } from './row.js';
import { isScrolledToEnd } from './scrolling.js';
import { useLogs } from './use-logs.js';

const SHOWN_LINES = 1000;
/** Each step loads and shows this many times as much as at first. */
const DEPTHS = [1, 5, 25];

/** The output of a cell that is back arrives by itself. */
function CellsAway({ cellIds = [] }: { cellIds?: readonly string[] }): JSX.Element | null {
  const { cells = [], cellsAway } = useLive('getOverview', cellIds.length > 0 ? {} : undefined).data ?? {};
  const back = new Set(cells.filter(({ status }) => status === 'ready' || status === 'faulty').map(({ id }) => id));
  const away = cellIds.filter((id) => cellsAway?.includes(id) ?? !back.has(id));
  if (away.length === 0) return null;
  return (
    <p class="notice warn">
      Output may be missing from {counted(away.length, 'cell')} that could not be reached: {away.slice(0, 5).join(', ')}
      .
    </p>
  );
}

export function LogsTab({ app }: { app: AppStatus }): JSX.Element {
  const { name, run, stream, q = '' } = useStore(place).query;
  const [search, [depth, setDepth]] = [q.trim(), useState(0)];
  // As it was at first, so that a scaling does not load everything again.
  const [instances] = useState(() => app.services.reduce((sum, { desired }) => sum + desired, 0));
  const tail = DEPTHS[depth]! * (run ? SHOWN_LINES : Math.min(200, Math.ceil((2 * SHOWN_LINES) / (instances || 1))));
  const logs = useLogs({ ...(run ? { run } : { app: app.name, name }), tail, search: search || undefined });
  // While paused, what is shown stands still, so that it can be read and selected.
  const [paused, setPaused] = useState<readonly Line[]>();
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => (setPaused(undefined), setDepth(0)), [name, run, search]);
  useLayoutEffect(() => void (depth > 0 && logs.caughtUp && setPaused(logs.lines)), [logs.caughtUp]);
  // Older lines go in above, and the reader stays at the line that was the first.
  const placeToKeep = useRef<{ fromEndPx: number; lines: unknown } | undefined>(undefined);
  useLayoutEffect(() => {
    const [element, kept] = [scroller.current!, placeToKeep.current];
    if (!paused) element.scrollTo({ top: element.scrollHeight });
    else if (kept) element.scrollTo({ top: element.scrollHeight - kept.fromEndPx });
    if (kept?.lines !== paused) placeToKeep.current = undefined;
  });
  function loadOlder(): void {
    const [{ scrollHeight, scrollTop }, lines] = [scroller.current!, paused ?? logs.lines];
    placeToKeep.current = { fromEndPx: scrollHeight - scrollTop, lines };
    setPaused(lines);
    setDepth(depth + 1);
  }

  const holdsSearch = lineMatcher(search);
  const matches = (line: Line): boolean =>
    (!stream || line.stream === stream) && (!search || holdsSearch(line.writer, line.text));
  const loaded = paused ?? logs.lines;
  const matching = loaded.filter(matches);
  const shown = matching.slice(-SHOWN_LINES * DEPTHS[depth]!);
  const hasOlder = logs.hasOlder || shown.length < matching.length || (loaded[0]?.id ?? 1) > 1;
  const names = [...app.services, ...app.jobs].map((work): [string, string] => [work.name, work.name]);
  function pauseIfScrolledUp(log: HTMLElement): void {
    if (!paused && !isScrolledToEnd(log)) setPaused(logs.lines);
  }
  return (
    <div class="panel">
      <div class="toolbar">
        <Filter label="Filter lines" />
        {run ? (
          <a class="button" href={linkWith({ run: undefined })} title="Show the whole app">
            Run {run.slice(0, 8)} ✕
          </a>
        ) : (
          <Choice label="Service or job" name="name" options={[['', 'Whole app'], ...names]} />
        )}
        <Choice
          label="Stream"
          name="stream"
          options={[
            ['', 'All streams'],
            ['stdout', 'stdout'],
            ['stderr', 'stderr'],
            ['system', 'skep'],
          ]}
        />
        <button class="last" onClick={() => setPaused(paused ? undefined : logs.lines)}>
          {paused ? 'Follow' : 'Pause'}
        </button>
      </div>
      <CellsAway cellIds={logs.cellsAway} />
      {hasOlder && (
        <p class="pager">
          <span class="muted">Older {search && 'matching '}lines are not shown.</span>
          {depth + 1 < DEPTHS.length ? <button onClick={loadOlder}>Load older lines</button> : <code>skep logs</code>}
        </p>
      )}
      <div
        class="log"
        role="log"
        aria-live="off"
        aria-label="Output"
        tabIndex={0}
        ref={scroller}
        onScroll={({ currentTarget }) => pauseIfScrolledUp(currentTarget)}
      >
        {shown.map((line) => (
          <Row key={line.id} line={line} search={search} />
        ))}
        {shown.length === 0 &&
          (logs.caughtUp ? (
            <Empty title={search || logs.lines.length > 0 ? 'No line matches' : 'No output yet'}>
              New output appears here as it is written.
            </Empty>
          ) : (
            <Pending live={logs} />
          ))}
      </div>
    </div>
  );
}
