import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { AppStatus } from '../../../api/apps/status.js';
import type { BuildStatus } from '../../../api/builds.js';
import { linkTo } from '../../navigation.js';
import { Action } from '../../parts/action.js';
import { Badge, LastLines, Sentence } from '../../parts/basics.js';
import { Empty, Panel } from '../../parts/layout.js';
import { CellLink } from '../../parts/links.js';
import { call } from '../../server/request.js';
import { Row } from '../logs/row.js';
import { isScrolledToEnd } from '../logs/scrolling.js';
import { useLogs } from '../logs/use-logs.js';

const SHOWN_LINES = 200;

const isUnfinished = ({ phase }: BuildStatus): boolean => ['queued', 'building', 'storing'].includes(phase);

function Output({ run }: { run: string }): JSX.Element {
  const { lines, refusal } = useLogs({ run, tail: SHOWN_LINES });
  const [scroller, follows] = [useRef<HTMLDivElement>(null), useRef(true)];
  useLayoutEffect(() => void (follows.current && scroller.current!.scrollTo({ top: scroller.current!.scrollHeight })));
  return (
    <div
      class="log brief"
      role="log"
      aria-live="off"
      aria-label="Output"
      tabIndex={0}
      ref={scroller}
      onScroll={({ currentTarget }) => (follows.current = isScrolledToEnd(currentTarget))}
    >
      {lines.slice(-SHOWN_LINES).map((line) => (
        <Row key={line.id} line={line} search="" />
      ))}
      {lines.length === 0 && <Empty title={refusal ?? 'No output yet'} />}
    </div>
  );
}

function CancelBuilds({ app }: { app: string }): JSX.Element {
  return (
    <Action label="Cancel builds" title={`Cancel the builds of ${app}`} run={() => call('cancelBuilds', { app })}>
      <p>All its unfinished builds stop, and the deploy that waits for them fails.</p>
    </Action>
  );
}

function Build({ app, build }: { app: string; build: BuildStatus }): JSX.Element {
  const { names, phase, cellId, run, reason, isRebuild, lastLines } = build;
  const hasBegun = phase !== 'queued' && run !== undefined;
  return (
    <Panel
      title={`Build of ${names.join(', ')}`}
      beside={
        <>
          <Badge state={phase} /> {hasBegun && cellId && <CellLink id={cellId} />}
        </>
      }
      controls={
        <>
          {hasBegun && <a href={linkTo(['apps', app, 'logs'], { run })}>All its output</a>}
          {isUnfinished(build) && <CancelBuilds app={app} />}
        </>
      }
    >
      {isRebuild && <p class="notice warn">No copy of its result was left, so skep builds it again from its source.</p>}
      {reason && (
        <div class={`notice ${phase === 'failed' ? 'bad' : 'warn'}`}>
          <p>
            {phase === 'failed' ? 'It failed' : 'It has not begun'}: <Sentence text={reason} />
          </p>
          <LastLines lines={lastLines} open />
        </div>
      )}
      {hasBegun && isUnfinished(build) && <Output run={run} />}
    </Panel>
  );
}

/** The builds that are under way, and those that have failed the last deploy or left the live one without a result. */
export function Builds({ app: { name, revisions, revision } }: { app: AppStatus }): JSX.Element {
  const shown = revisions.flatMap(({ number, builds = [] }) => {
    const isCurrent = number === revision || number === revisions.at(-1)?.number;
    return builds.filter((build) => isUnfinished(build) || (isCurrent && build.phase === 'failed'));
  });
  return (
    <>
      {[...new Map(shown.map((build) => [build.id, build])).values()].map((build) => (
        <Build key={build.id} app={name} build={build} />
      ))}
    </>
  );
}
