// Builds an LRP, checks it, and sends it through both of its forms. It needs no server.
import {
  create,
  decode,
  download,
  encode,
  fromJSON,
  preloadedRootFs,
  routesFrom,
  run,
  serial,
  timeout,
  toJSON,
  validate,
} from 'skep/model';

const lrp = create('DesiredLRP', {
  processGuid: 'web',
  domain: 'shop',
  rootFs: preloadedRootFs('host'),
  instances: 2,
  setup: serial(
    timeout(60_000, download({ from: 'http://127.0.0.1:8000/web.tgz', to: 'app', user: 'nobody' })),
    run({ path: 'npm', args: ['ci'], dir: 'app', user: 'nobody' }),
  ),
  action: run({ path: 'node', args: ['server.js'], dir: 'app', user: 'nobody' }),
  ports: [8080],
  routes: routesFrom({ 'cf-router': [{ hostnames: ['shop.localhost'], port: 8080 }] }),
  metricTags: { app: { static: 'web' } },
});

console.log('faults:', validate('DesiredLRP', lrp)?.message ?? 'none');
console.log(
  'with a heavy CPU weight in 2016:',
  validate('DesiredLRP', { ...lrp, cpuWeight: 500 }, { era: '2016' })?.message,
);

const json = toJSON('DesiredLRP', decode('DesiredLRP', encode('DesiredLRP', lrp)));
console.log('instances after protobuf and JSON:', fromJSON('DesiredLRP', json).instances);
