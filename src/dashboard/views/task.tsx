import type { JSX } from 'preact';
import { formatMb } from '../../api/format.js';
import { linkTo } from '../navigation.js';
import { Ago, Badge, LastLines } from '../parts/basics.js';
import { CancelRun } from '../parts/cancel-run.js';
import { RecentEvents } from '../parts/events.js';
import { Empty, Facts, Heading, Panel, Pending } from '../parts/layout.js';
import { CellLink, SubjectLink } from '../parts/links.js';
import { Why } from '../parts/why.js';
import { useLive } from '../server/use-live.js';

export function TaskView({ guid }: { guid: string }): JSX.Element {
  const live = useLive('getTaskView', { guid });
  const { task, run } = live.data ?? {};
  // A run's record outlasts its task.
  const known = run ?? task;
  return (
    <>
      <Heading title={guid} under={['Tasks', 'tasks']} badge={known && <Badge state={known.state} />}>
        {run?.app && (
          <a class="button" href={linkTo(['apps', run.app, 'logs'], { run: guid })}>
            Output
          </a>
        )}
        {run && <CancelRun run={run} />}
      </Heading>
      {!live.data && <Pending live={live} />}
      {live.data && (
        <div class="columns">
          <Panel title="Task">
            {!known && <Empty title="There is no such task">It may have been resolved, or have expired.</Empty>}
            {known?.state === 'waiting' && <Why guid={guid} />}
            {known && (
              <Facts
                facts={{
                  ...(known.app && { Job: <SubjectLink subject={known} /> }),
                  Created: <Ago time={known.createdAt} />,
                  Cell: known.cellId && <CellLink id={known.cellId} />,
                  'Exit code': known.exitCode?.toString(),
                  Reason: known.reason,
                  ...(task && {
                    Domain: task.domain,
                    Memory: task.memoryMb > 0 && formatMb(task.memoryMb),
                    Annotation: task.annotation,
                  }),
                  ...(run?.lastLines && { Output: <LastLines lines={run.lastLines} open /> }),
                }}
              />
            )}
          </Panel>
          <RecentEvents title="Timeline" filter={{ guid }} all={linkTo(['timeline'], { guid })} />
        </div>
      )}
    </>
  );
}
