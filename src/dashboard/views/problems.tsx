import type { JSX } from 'preact';
import { Empty, Heading, Panel, Pending } from '../parts/layout.js';
import { NoProblems, ProblemEntry, Problems } from '../parts/problems.js';
import { useLive } from '../server/use-live.js';

const SHOWN_AT_FIRST = 50;

export function ProblemsView(): JSX.Element {
  const open = useLive('listProblems', {});
  const ended = useLive('listEndedProblems', {}, 3000).data?.problems;
  return (
    <>
      <Heading title="Problems" />
      <div class="stack">
        {open.data ? <Problems {...open.data} shownAtFirst={SHOWN_AT_FIRST} /> : <Pending live={open} />}
        {open.data?.total === 0 && <NoProblems />}
        {ended && (
          <Panel title="Recently ended">
            {ended.length === 0 && <Empty title="None since the server started" />}
            <ol>
              {ended.map((problem) => (
                <ProblemEntry key={problem.id} problem={problem} />
              ))}
            </ol>
          </Panel>
        )}
      </div>
    </>
  );
}
