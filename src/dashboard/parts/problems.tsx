import type { JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { EndedProblem, Problem } from '../../api/problems.js';
import { formatNumber, formatSpan } from '../../api/format.js';
import { subjectName } from '../format.js';
import { linkTo } from '../navigation.js';
import { Ago, LastLines, Sentence } from './basics.js';
import { Panel } from './layout.js';
import { SubjectLink } from './links.js';
import { Role } from './role.js';
import { Obstacles } from './why.js';

const OPEN_AT_FIRST = 2;
const SHOWN_AT_FIRST = 5;

/** `isBrief` is for a page that shows last lines and obstacles by itself. */
export function ProblemEntry({
  problem,
  open,
  isBrief,
}: {
  problem: Problem & Partial<EndedProblem>;
  open?: boolean;
  isBrief?: boolean;
}): JSX.Element {
  const { severity, subject, message, since, endedAt, cause, remedy, lastLines, obstacles = [] } = problem;
  return (
    <li class={`problem ${endedAt ? 'plain' : severity === 'critical' ? 'bad' : 'warn'}`}>
      <span class="sign" role="img" aria-label={severity}>
        !
      </span>
      <div>
        <h3>
          {subjectName(problem) ? <SubjectLink subject={problem} /> : subject !== 'the cluster' && subject} {message}
        </h3>
        {obstacles.length > 0 ? (
          <Obstacles obstacles={obstacles} />
        ) : (
          (endedAt ? [cause] : [cause, remedy]).map((text) => (
            <p key={text} class="muted">
              <Sentence text={text} />
            </p>
          ))
        )}
        {!isBrief && <LastLines lines={lastLines} open={open} />}
      </div>
      <span class="muted since">
        {endedAt ? 'ended' : 'began'} <Ago time={endedAt ?? since} />
        {endedAt && `, after ${formatSpan(Date.parse(endedAt) - Date.parse(since))}`}
      </span>
    </li>
  );
}

interface Props {
  problems: readonly Problem[];
  /** With those that the server left out. */
  total?: number;
  isBrief?: boolean;
  shownAtFirst?: number;
}

export function Problems({
  problems,
  total = problems.length,
  isBrief,
  shownAtFirst = SHOWN_AT_FIRST,
}: Props): JSX.Element | null {
  const [limit, setLimit] = useState(shownAtFirst);
  const shown = problems.slice(0, limit);
  if (total === 0) return null;
  return (
    <Panel title="Problems" beside={<span class="count bad">{formatNumber(total)}</span>}>
      <ol>
        {shown.map((problem, at) => (
          <ProblemEntry key={problem.id} problem={problem} open={at < OPEN_AT_FIRST} isBrief={isBrief} />
        ))}
      </ol>
      {total > shown.length && (
        <footer class="pager">
          <span class="muted">and {formatNumber(total - shown.length)} more</span>
          {problems.length > limit && <button onClick={() => setLimit(Infinity)}>Show more</button>}
          {total > problems.length && (
            <a class="button" href={linkTo(['problems'])}>
              All problems
            </a>
          )}
        </footer>
      )}
    </Panel>
  );
}

export function NoProblems(): JSX.Element {
  const isDeployer = useContext(Role) === 'deployer';
  return (
    <div class="panel all-well good">
      <span class="sign" aria-hidden="true">
        ✓
      </span>
      <p>
        <strong>No problems.</strong>{' '}
        <span class="muted">
          {isDeployer ? 'Nothing of your apps' : 'Every cell is connected, and nothing'} crashes or waits for room.
        </span>
      </p>
    </div>
  );
}
