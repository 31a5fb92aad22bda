import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { AppStatus } from '../../../api/apps/status.js';
import { clockTime, counted, plain } from '../../format.js';
import { linkWith, place } from '../../navigation.js';
import { Empty, Pending } from '../../parts/basics.js';
import { Choice, Filter } from '../../parts/table.js';
import { useStore } from '../../store.js';
import type { Line } from './log-buffer.js';
import { useLogs } from './use-logs.js';

const SHOWN_LINES = 1000;
const COLOURS = 5;
const NEAR_THE_END_PX = 40;

const colourOf = (writer: string): number =>
  [...writer].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % COLOURS;

function Row({ line: { timeMs, writer, stream, text }, wanted }: { line: Line; wanted: string }): JSX.Element {
  const shown = plain(text);
  const at = wanted ? shown.toLowerCase().indexOf(wanted) : -1;
  const end = at + wanted.length;
  return (
    <div class={`line ${stream}`}>
      <time>{clockTime(timeMs)}</time>
      <span class={`writer colour-${colourOf(writer)}`}>{writer}</span>
      <span>
        {at < 0 ? shown : [shown.slice(0, at), <mark key="mark">{shown.slice(at, end)}</mark>, shown.slice(end)]}
      </span>
    </div>
  );
}

export function LogsTab({ app }: { app: AppStatus }): JSX.Element {
  const { name, run, stream, q = '' } = useStore(place).query;
  const instances = app.services.reduce((sum, { desired }) => sum + desired, 0);
  const tail = run ? SHOWN_LINES : Math.min(200, Math.ceil((2 * SHOWN_LINES) / (instances || 1)));
  const logs = useLogs(run ? { run, tail } : { app: app.name, name, tail });
  // While paused, what is shown stands still, so that it can be read and selected.
  const [paused, setPaused] = useState<readonly Line[]>();
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => setPaused(undefined), [name, run]);
  useLayoutEffect(() => void (paused || scroller.current?.scrollTo({ top: scroller.current.scrollHeight })));

  const wanted = q.toLowerCase();
  const matches = (line: Line): boolean =>
    (!stream || line.stream === stream) && `${line.writer} ${line.text}`.toLowerCase().includes(wanted);
  const shown = (paused ?? logs.lines).filter(matches).slice(-SHOWN_LINES);
  const names = [...app.services, ...app.jobs].map((work): [string, string] => [work.name, work.name]);
  function pauseIfScrolledUp({ scrollHeight, scrollTop, clientHeight }: HTMLElement): void {
    if (!paused && scrollHeight - scrollTop - clientHeight > NEAR_THE_END_PX) setPaused(logs.lines);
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
      {Boolean(logs.cellsAway?.length) && (
        <p class="notice warn">
          Output may be missing from {counted(logs.cellsAway!.length, 'cell')} that could not be reached:{' '}
          {logs.cellsAway!.slice(0, 5).join(', ')}.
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
          <Row key={line.id} line={line} wanted={wanted} />
        ))}
        {shown.length === 0 &&
          (logs.caughtUp ? (
            <Empty title={logs.lines.length > 0 ? 'No line matches' : 'No output yet'}>
              New output appears here as it is written.
            </Empty>
          ) : (
            <Pending live={logs} />
          ))}
      </div>
    </div>
  );
}
