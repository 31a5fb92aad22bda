// The manifests of the fixtures' cluster. Between them they use every key.
import { writeFiles } from '../../apps/support.js';
import { gatedService, passGate } from './members.js';

/** The cell `kept` has its data folder in the fixtures. The work of the others is taken over by a new cell. */
export const on = (label) => ({ placement: { labels: { [label]: 'yes' } } });

const WEB = `require('http')
  .createServer((_, response) => response.end(['GREETING', 'API_KEY', 'VAULT_KEY'].map((name) => process.env[name]).join(' ')))
  .listen(process.env.PORT, process.env.CF_INSTANCE_INTERNAL_IP, () => console.log('listening'));`;

const key = (label, more) => ({ type: 'vault_key', with: { label }, ...more });

export const shop = {
  app: 'shop',
  vars: { greeting: 'grüß' },
  env: { GREETING: '${{ vars.greeting }}' },
  providers: { vault: { version: '~> 1.0', with: { account: '${{ secrets.account }}' } } },
  resources: {
    root: key('root', { provisioners: [{ type: 'vault', with: { note: 'made' } }] }),
    child: key('${{ resources.root.id }}-child'),
  },
  services: {
    web: {
      ...on('kept'),
      source: 'web',
      build: 'cp server.txt server.cjs',
      command: ['node', 'server.cjs'],
      port: 8080,
      memory: '64MB',
      disk: '16MB',
      health: { http: '/up', interval: '30s', timeout: '20s', failures: 5, start_timeout: '5m' },
      routes: ['app.test', { host: 'pay.test', path: '/v2', tls: 'certificate' }, { tcp: 15_432 }],
      rollout: { surge: 2, deadline: '20m' },
      after: ['migrate', 'db'],
      files: { 'note.txt': 'for ${{ secrets.account }}' },
      env: {
        API_KEY: '${{ secrets.api_key }}',
        VAULT_KEY: '${{ resources.child.value }}',
        DB: '${{ services.db.host }}:${{ services.db.port }}',
      },
    },
    db: {
      ...on('kept'),
      command: 'echo started >> data/starts; exec sleep 3600',
      port: 5432,
      health: { command: 'test -s data/starts' },
      volumes: { data: 'data' },
      stop: { signal: 'SIGINT', timeout: '3s' },
      stack: 'host',
    },
    boxed: {
      image: 'localhost:1/boxed:1',
      image_credentials: { username: 'ann', password: '${{ secrets.account }}' },
      instances: 0,
      user: 'app',
      cpu_weight: 20,
      egress: [{ to: '127.0.0.0/8', ports: [443, '8000-8080'] }],
      placement: { tags: ['payments'], needs: { 'example.test/gpu': 1 }, tolerate: ['spot'] },
      env: { WEB: '${{ services.web.port }}' },
    },
  },
  jobs: {
    migrate: { ...on('kept'), command: 'echo migrated' },
    report: {
      ...on('kept'),
      source: 'web',
      command: `${passGate('report')}; echo reported`,
      schedule: '30 2 * * *',
      timezone: 'Europe/Berlin',
      overlap: 'queue',
      timeout: '500h',
      retries: 1,
    },
    tidy: { ...on('kept'), command: 'true', schedule: '@daily' },
    flaky: { ...on('work'), command: 'echo no luck; exit 3', retries: 100, timeout: '1m' },
  },
};

const app = (name, services, more) => ({ app: name, services, ...more });
const gated = (name, version, fields) => gatedService(name, version, { ...on('work'), ...fields });

/** Each gives the manifest of a version. Its name says in what state the fixtures hold it. */
export const staged = {
  rolling: (version) =>
    app('rolling', {
      done: gated('done', version),
      half: gated('half', version, { instances: 2, after: 'done' }),
      canary: gated('canary', version, { rollout: { canaries: 1 } }),
      last: gated('last', version, { after: 'half' }),
    }),
  migrating: (version) =>
    app(
      'migrating',
      { web: gated('migrating', version, { after: 'second' }) },
      {
        jobs: {
          first: { ...on('kept'), command: 'true' },
          second: { ...on('kept'), command: `${passGate('second')}; echo finished alone`, after: 'first' },
        },
      },
    ),
  undoing: (version) =>
    app('undoing', {
      good: gated('good', version),
      bad: gated('bad', version, version > 1 && { command: `${passGate('crash')}; echo giving up; exit 7` }),
    }),
  restarting: () => app('restarting', { web: gated('restarting', 1) }),
  failed: () =>
    app('failed', { web: gated('failed', 1, { after: 'check' }) }, { jobs: { check: { command: 'false' } } }),
  preparing: (version) => app('preparing', { web: gated('preparing', version) }, { resources: { key: key('key') } }),
  repeating: () => app('repeating', { web: gated('repeating', 1) }, { resources: { key: key('key') } }),
  interrupted: () => app('interrupted', { web: gated('interrupted', 1) }, { resources: { key: key('key') } }),
  refused: () => app('refused', { web: gated('refused', 1) }, { resources: { key: key('refused') } }),
  removing: () =>
    app(
      'removing',
      {
        web: {
          placement: { needs: { 'example.test/gpu': 1 } },
          command: 'trap "" TERM; exec sleep 3600',
          stop: { timeout: '1h' },
        },
      },
      { resources: { key: key('key') } },
    ),
  spreading: () => app('spreading', { web: gated('spreading', 1, { ...on('spread'), instances: 4 }) }),
  draining: () => app('draining', { web: gated('draining', 1, on('drain')) }),
};

/** Gives the name of the manifest's file. */
export function writeManifest(box, manifest) {
  const file = `${manifest.app}.json`;
  writeFiles(box, { [file]: JSON.stringify(manifest), 'web/server.txt': WEB });
  return file;
}
