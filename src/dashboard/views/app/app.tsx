import type { JSX } from 'preact';
import type { AppStatus } from '../../../api/apps/status.js';
import { linkTo } from '../../navigation.js';
import { Ago, Badge } from '../../parts/basics.js';
import { RecentEvents } from '../../parts/events.js';
import { Empty, Heading, Pending } from '../../parts/layout.js';
import { Problems } from '../../parts/problems.js';
import { useLive } from '../../server/use-live.js';
import { LogsTab } from '../logs/logs.js';
import { Timeline } from '../timeline.js';
import { Builds } from './builds.js';
import { AppVolumes } from '../volumes/volumes.js';
import { Job } from './jobs.js';
import { Resources } from './resources.js';
import { DeployNotice, Revisions } from './revisions.js';
import { LISTED_INSTANCES, Service } from './service.js';

const TABS = { '': 'Status', logs: 'Logs', timeline: 'Timeline' };

function Status({ app }: { app: AppStatus }): JSX.Element {
  return (
    <div class="columns">
      <div class="stack">
        <Problems problems={app.problems} isBrief />
        <DeployNotice app={app} />
        <Builds app={app} />
        {app.services.map((service) => (
          <Service key={service.name} app={app} service={service} />
        ))}
        {app.services.length + app.jobs.length === 0 && (
          <div class="panel">
            <Empty title="Nothing of this app runs" />
          </div>
        )}
        {app.jobs.map((job) => (
          <Job key={job.name} app={app.name} job={job} />
        ))}
        <AppVolumes app={app.name} />
        <Resources app={app.name} />
      </div>
      <div class="stack">
        <Revisions app={app} />
        <RecentEvents
          title="What changed"
          filter={{ app: app.name, level: 'change' }}
          all={linkTo(['apps', app.name, 'timeline'])}
        />
      </div>
    </div>
  );
}

export function AppView({ name, tab = '' }: { name: string; tab?: string }): JSX.Element {
  const live = useLive('getApp', { app: name, instances: LISTED_INSTANCES });
  const app = live.data;
  const current = app?.revisions.find(({ number }) => number === app.revision);
  return (
    <>
      <Heading
        title={name}
        under={['Apps', 'apps']}
        badge={app && <Badge state={app.state} />}
        note={
          current && (
            <>
              Revision {current.number}, deployed <Ago time={current.createdAt} />
            </>
          )
        }
      />
      <nav class="tabs" aria-label="App">
        {Object.entries(TABS).map(([id, label]) => (
          <a
            key={id}
            href={linkTo(id ? ['apps', name, id] : ['apps', name])}
            aria-current={id === tab ? 'page' : undefined}
          >
            {label}
          </a>
        ))}
      </nav>
      {tab === 'timeline' ? (
        <Timeline app={name} />
      ) : !app ? (
        <Pending live={live} />
      ) : tab === 'logs' ? (
        <LogsTab app={app} />
      ) : (
        <Status app={app} />
      )}
    </>
  );
}
