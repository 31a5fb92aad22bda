import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Problem } from '../../api/problems.js';
import { formatNumber } from '../../api/format.js';
import { subjectName } from '../format.js';
import { linkTo } from '../navigation.js';
import { Ago, LastLines, Panel, Sentence, SubjectLink } from './basics.js';
import { Obstacles } from './why.js';

const OPEN_AT_FIRST = 2;
const SHOWN_AT_FIRST = 5;

/** `isBrief` is for a page that shows last lines and obstacles by itself. */
function ProblemEntry({ problem, open, isBrief }: { problem: Problem; open: boolean; isBrief?: boolean }): JSX.Element {
  const { severity, subject, message, since, cause, remedy, lastLines, obstacles = [] } = problem;
  return (
    <li class={`problem ${severity === 'critical' ? 'bad' : 'warn'}`}>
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
          [cause, remedy].map((text) => (
            <p key={text} class="muted">
              <Sentence text={text} />
            </p>
          ))
        )}
        {!isBrief && <LastLines lines={lastLines} open={open} />}
      </div>
      <span class="muted since">
        began <Ago time={since} />
      </span>
    </li>
  );
}

interface Props {
  problems: readonly Problem[];
  /** With those that the server left out. */
  total?: number;
  isBrief?: boolean;
}

export function Problems({ problems, total = problems.length, isBrief }: Props): JSX.Element | null {
  const [limit, setLimit] = useState(SHOWN_AT_FIRST);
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
          <a class="button" href={linkTo(['timeline'], { level: 'problem' })}>
            See the timeline
          </a>
        </footer>
      )}
    </Panel>
  );
}
