import type { JSX } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import type { Session } from '../api/overview.js';
import { clockTime } from './format.js';
import { Shortcuts, useSections } from './keyboard.js';
import { place } from './navigation.js';
import { Empty } from './parts/layout.js';
import { Role } from './parts/role.js';
import { outage, setServerTime, token } from './server/session.js';
import { useLive } from './server/use-live.js';
import { useStore } from './store.js';
import { ThemeButton } from './theme.js';
import { AppView } from './views/app/app.js';
import { CellView } from './views/cell.js';
import { ClusterView } from './views/cluster.js';
import { AppsView, CellsView, LrpsView, TasksView } from './views/lists.js';
import { LrpView } from './views/lrp.js';
import { OverviewView } from './views/overview.js';
import { ProblemsView } from './views/problems.js';
import { TaskView } from './views/task.js';
import { TimelineView } from './views/timeline.js';
import { ServiceVolumesView } from './views/volumes/service.js';
import { VolumesView } from './views/volumes/volumes.js';

const SESSION_PAUSE_MS = 30_000;

function View({ path: [section, id, tab] }: { path: readonly string[] }): JSX.Element {
  const [error] = useErrorBoundary() as [Error | undefined, unknown];
  if (error)
    return <Empty title="This view failed">{error.message}. If skep has been upgraded, reload the page.</Empty>;
  if (!section) return <OverviewView />;
  if (section === 'apps') return id ? <AppView name={id} tab={tab} /> : <AppsView />;
  if (section === 'cells') return id ? <CellView id={id} /> : <CellsView />;
  if (section === 'lrps') return id ? <LrpView guid={id} /> : <LrpsView />;
  if (section === 'tasks') return id ? <TaskView guid={id} /> : <TasksView />;
  if (section === 'volumes')
    return id && tab ? <ServiceVolumesView key={tab} app={id} service={tab} /> : <VolumesView />;
  if (section === 'problems') return <ProblemsView />;
  if (section === 'cluster') return <ClusterView />;
  if (section === 'timeline') return <TimelineView />;
  return (
    <Empty title="There is no such page">
      <a href="#/">Go to the overview</a>
    </Empty>
  );
}

function TopBar({ section, session, isAway }: { section: string; session?: Session; isAway: boolean }): JSX.Element {
  const sections = useSections();
  return (
    <header class="top">
      <div>
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width={22} height={22} />
          skep
        </a>
        <nav class="tabs" aria-label="Sections">
          {sections.map(({ id, label }) => (
            <a key={id} href={`#/${id}`} aria-current={id === section ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <div class="controls">
          <span class={`pulse ${isAway ? 'bad' : 'good'}`}>{isAway ? 'Offline' : 'Live'}</span>
          {session && (
            <span class="muted who">
              {session.name}
              {session.role !== 'admin' && (session.role === 'deployer' ? ' (deployer)' : ' (read only)')}
            </span>
          )}
          <Shortcuts />
          <ThemeButton />
          {token.value && (
            <button class="quiet" onClick={() => token.set(undefined)}>
              Sign out
            </button>
          )}
        </div>
      </div>
    </header>
  );
}

export function Shell(): JSX.Element {
  const [{ path }, away] = [useStore(place), useStore(outage)];
  const session = useLive('getSession', {}, SESSION_PAUSE_MS).data;
  const main = useRef<HTMLElement>(null);
  const subject = path.slice(0, 2).join('/');
  const shownSubject = useRef(subject);
  useEffect(() => session && setServerTime(session.time), [session]);
  useEffect(() => {
    if (shownSubject.current === subject) return;
    shownSubject.current = subject;
    scrollTo(0, 0);
    if (!main.current!.contains(document.activeElement)) main.current!.focus({ preventScroll: true });
  }, [subject]);
  return (
    <Role.Provider value={session?.role}>
      <button class="skip" onClick={() => main.current!.focus()}>
        Skip to the content
      </button>
      <TopBar section={path[0] ?? ''} session={session} isAway={away !== undefined} />
      {away && (
        <p class="outage" role="alert">
          <strong>Disconnected since {clockTime(away.sinceMs)}:</strong> {away.cause.replace(/\.$/, '')}. This is the
          last state seen, and the page keeps trying. Workloads run on without the server.
        </p>
      )}
      <main ref={main} tabIndex={-1} class={away && 'stale'}>
        <View key={subject} path={path} />
      </main>
    </Role.Provider>
  );
}
