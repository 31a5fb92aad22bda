import type { JSX } from 'preact';
import type { AppStatus, Crash, ServiceStatus } from '../../../api/apps/status.js';
import { describeScaling } from '../../../api/format.js';
import { formatNumber } from '../../format.js';
import { linkTo } from '../../navigation.js';
import { Action } from '../../parts/action.js';
import { Ago, Badge, LastLines, Sentence } from '../../parts/basics.js';
import { InstanceBar } from '../../parts/instances.js';
import { Panel } from '../../parts/layout.js';
import { CellLink } from '../../parts/links.js';
import { Table } from '../../parts/table.js';
import { Traffic } from '../../parts/traffic.js';
import { Why } from '../../parts/why.js';
import { call } from '../../server/request.js';
import { serverNowMs } from '../../server/session.js';
import { useLive } from '../../server/use-live.js';
import { Certificates } from './certificates.js';
import { ServiceCharts } from './history.js';

export const LISTED_INSTANCES = 12;
const RECENT_CRASH_MS = 15 * 60_000;
const TRAFFIC_PAUSE_MS = 2000;

const PHASES = {
  waiting: 'The rollout has not begun',
  canary: 'The canaries go first',
  rolling: 'The rollout is under way',
  done: 'This service is rolled out',
  undoing: 'The rollout is being undone',
};

interface Props {
  app: AppStatus;
  service: ServiceStatus;
}

function Rollout({
  desired,
  healthy,
  starting,
  waiting,
  crashed,
  previous,
  stopping,
  revision,
  rollout,
  live = 0,
}: ServiceStatus & { live?: number }): JSX.Element {
  const others = Object.entries({ starting, waiting, crashed, stopping, 'still on the old revision': previous });
  return (
    <div class="meter rollout">
      <div>
        <span>
          <strong>
            {formatNumber(healthy)} of {formatNumber(desired)}
          </strong>{' '}
          healthy{revision < live && !rollout ? ', unchanged since' : ' on'} revision {revision}
        </span>
        <span class="muted">
          {others
            .filter(([, count]) => count > 0)
            .map(([what, count]) => `${formatNumber(count)} ${what}`)
            .join(' · ')}
        </span>
      </div>
      <InstanceBar desired={desired} running={healthy} starting={starting} waiting={waiting} crashed={crashed} />
      {rollout && (
        <p class="muted small">
          {PHASES[rollout.phase]}
          {rollout.waitingFor && (
            <>
              ; it waits for <Sentence text={rollout.waitingFor} />
            </>
          )}
          .
        </p>
      )}
    </div>
  );
}

function LastCrash({
  crash: { index, cellId, time, reason, lastLines },
  isDown,
}: {
  crash: Crash;
  isDown: boolean;
}): JSX.Element {
  const isRecent = isDown || serverNowMs() - Date.parse(time) < RECENT_CRASH_MS;
  return (
    <div class={`notice ${isRecent ? 'bad' : 'plain'}`}>
      <p>
        <strong>Instance {index} crashed</strong> <Ago time={time} /> on <CellLink id={cellId} />:{' '}
        {reason || 'it exited'}
      </p>
      <LastLines lines={lastLines} open={isRecent} />
    </div>
  );
}

function Scale({ app, service: { name, desired, autoscale } }: Props): JSX.Element {
  const run = (fields: FormData): Promise<unknown> =>
    call('scaleService', { app: app.name, service: name, instances: Number(fields.get('instances')) });
  return (
    <Action label="Scale" title={`Scale ${app.name}/${name}`} run={run}>
      <label>
        Instances <input name="instances" type="number" min={0} required defaultValue={desired} />
      </label>
      <p class="muted">
        The number holds until the next <code>skep apply</code>.
        {autoscale && ' Until then the service does not scale by its CPU use.'}
      </p>
    </Action>
  );
}

function Restart({ app, service: { name } }: Props): JSX.Element {
  return (
    <Action
      label="Restart"
      title={`Restart ${app.name}/${name}`}
      run={() => call('restartApp', { app: app.name, service: name })}
    >
      <p>skep replaces its instances step by step, as in a deploy, and changes nothing else.</p>
    </Action>
  );
}

export function Service({ app, service }: Props): JSX.Element {
  const { name, processGuid, instances, desired, waiting, crashed, lastCrash, urls, previous, stopping } = service;
  const measured = useLive('getTraffic', urls.length > 0 ? { app: app.name } : undefined, TRAFFIC_PAUSE_MS).data;
  const traffic = measured?.services.find((one) => one.service === name);
  const scaling = describeScaling(service);
  const all = desired + previous + stopping;
  return (
    <Panel
      title={name}
      beside={
        <>
          <span class="muted">{scaling ? `service that ${scaling}` : 'service'}</span>
          {urls
            .filter((url) => /^https?:\/\//.test(url))
            .map((url) => (
              <a key={url} href={url} target="_blank" rel="noreferrer">
                {url.replace(/^https?:\/\//, '')}
              </a>
            ))}
        </>
      }
      controls={
        <>
          <a class="button" href={linkTo(['apps', app.name, 'logs'], { name })}>
            Logs
          </a>
          {!service.perCell && <Scale app={app} service={service} />}
          <Restart app={app} service={service} />
        </>
      }
    >
      <Rollout {...service} live={app.revision} />
      {waiting > 0 && <Why guid={processGuid} />}
      {lastCrash && <LastCrash crash={lastCrash} isDown={crashed > 0} />}
      {traffic && <Traffic {...traffic} />}
      <ServiceCharts app={app} service={service} />
      <Certificates {...service} />
      {instances.length > 0 && (
        <Table
          rows={instances}
          keyOf={({ revision, index, cellId }) => `${revision} ${index} ${cellId}`}
          columns={{
            Instance: ({ index }) => `${name}/${index}`,
            State: ({ state }) => <Badge state={state} />,
            Revision: ({ revision }) => revision,
            Cell: ({ cellId }) => cellId && <CellLink id={cellId} />,
            Address: ({ address }) => address && <code>{address}</code>,
            Since: ({ since }) => <Ago time={since} />,
            Crashes: ({ crashes }) => crashes,
          }}
        />
      )}
      {instances.length >= LISTED_INSTANCES && all > instances.length && (
        <footer class="pager">
          <span class="muted">
            Only {instances.length} instances are listed
            {previous + stopping > 0 &&
              `, the newest revision first; ${formatNumber(previous + stopping)} old ones still run`}
            .
          </span>
          <a
            href={
              previous + stopping > 0 ? linkTo(['lrps'], { q: `${app.name}/${name}` }) : linkTo(['lrps', processGuid])
            }
          >
            All instances
          </a>
        </footer>
      )}
    </Panel>
  );
}
