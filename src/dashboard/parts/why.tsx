import type { JSX } from 'preact';
import type { Obstacle } from '../../api/why.js';
import { counted } from '../format.js';
import { useLive } from '../server/use-live.js';
import { Sentence } from './basics.js';

const WHY_PAUSE_MS = 3000;

export function Obstacles({ obstacles }: { obstacles: readonly Obstacle[] }): JSX.Element {
  return (
    <ul class="obstacles">
      {obstacles.map(({ problem, fix, cells, cellCount }) => (
        <li key={problem}>
          {cellCount > 0 && (
            <span title={cells.join(', ')}>{cellCount > 2 ? counted(cellCount, 'cell') : cells.join(', ')}: </span>
          )}
          {problem}
          <p class="muted">
            To fix it, <Sentence text={fix} />.
          </p>
        </li>
      ))}
    </ul>
  );
}

/** What `skep why` says of work that waits. */
export function Why({ guid }: { guid: string }): JSX.Element | null {
  const [work] = useLive('why', { name: guid }, WHY_PAUSE_MS).data?.work ?? [];
  if (!work?.waiting || !work.reason) return null;
  return (
    <div class="notice warn">
      <p>
        <strong>
          {work.kind === 'task'
            ? 'Why it waits'
            : `Why ${counted(work.waiting, 'instance')} ${work.waiting === 1 ? 'waits' : 'wait'}`}
          :
        </strong>{' '}
        <Sentence text={work.reason} />
      </p>
      <Obstacles obstacles={work.obstacles} />
    </div>
  );
}
