// The keys for containers, placement, routes, ordering and schedules.
import { expect, test } from 'vitest';
import { featuresNeededBy } from '../../src/api/features.js';
import { readManifest } from '../../src/manifest/read.js';
import { lrpOf } from '../../src/manifest/workloads.js';
import { validate } from '../../src/model/index.js';

const service = (fields) => `app: shop\nservices:\n  web: { ${fields} }`;
const job = (fields) => `app: shop\njobs:\n  report: { command: x, ${fields} }`;
const DIGEST = `sha256:${'a'.repeat(64)}`;

function lrpFor(fields) {
  const { manifest, faults } = readManifest(service(fields));
  expect(faults).toBeUndefined();
  const lrp = lrpOf(manifest.services[0].spec, { app: 'shop', name: 'web', revision: 1 }, 'guid', 1);
  expect(validate('DesiredLRP', lrp)).toBeUndefined();
  return lrp;
}

test.each([
  ['postgres:17', 'docker:///postgres#17'],
  ['team/web', 'docker:///team/web#latest'],
  ['localhost/web:1', 'docker://localhost/web#1'],
  ['127.0.0.1:5000/a/b:v1.2', 'docker://127.0.0.1:5000/a/b#v1.2'],
  [`registry.test/web:1@${DIGEST}`, `docker://registry.test/web#${DIGEST}`],
])('the image %s', (image, rootFs) => {
  expect(lrpFor(`image: "${image}"`)).toMatchObject({
    rootFs,
    action: { runAction: { path: 'skep:entrypoint', args: [] } },
    egressRules: [{ protocol: 'all', destinations: ['0.0.0.0/0'] }],
  });
});

test("args, workdir, cpus, shm_size, a file's mode and the image's check reach the LRP", () => {
  const lrp =
    lrpFor(`image: a, args: [-c, 007], workdir: /srv, cpus: 1.5, shm_size: 1GB, health: { image: true, failures: 5 },
    files: { id: { text: key, mode: 0600 }, plain: text }`);
  expect(lrp.action.runAction).toMatchObject({ path: 'skep:entrypoint', args: ['-c', '007'] });
  expect(lrp.policy).toMatchObject({
    ...{ replacesImageCommand: true, workdir: '/srv', cpuMillis: 1500, shmMb: 1024, imageCheck: { failures: 5 } },
    files: [
      { path: 'id', content: 'key' },
      { path: 'plain', content: 'text' },
    ],
  });
  expect(lrp.policy.fileModes).toEqual({ id: 0o600 });
  expect(lrpFor('image: a, command: [serve], args: [-v]').action.runAction).toMatchObject({
    path: 'serve',
    args: ['-v'],
  });
});

test('a manifest without the newer keys needs nothing that a cell of the first release lacks', () => {
  expect(featuresNeededBy(lrpFor('image: a, port: 80, health: { image: false }, files: { a: b }').policy)).toEqual([]);
});

test('limits, credentials, egress, volumes and placement reach the LRP', () => {
  const lrp = lrpFor(`image: a, image_credentials: { username: u, password: p }, cpu_weight: 20, disk: 1GB, user: www,
    egress: [{ to: 10.0.0.0/8, ports: [443, 8000-8080] }, { to: 10.1.1.1, protocol: UDP }, { to: "::/0", protocol: icmp }],
    volumes: { data: /data },
    placement: { labels: { disk: ssd }, tags: gpu, needs: { example.com/gpu: 1 }, tolerate: [spot] }`);
  expect(lrp).toMatchObject({
    ...{ imageUsername: 'u', imagePassword: 'p', cpuWeight: 20, diskMb: 1024, placementTags: ['gpu'] },
    egressRules: [
      { protocol: 'tcp', destinations: ['10.0.0.0/8'], portRange: { start: 443, end: 443 } },
      { protocol: 'tcp', portRange: { start: 8000, end: 8080 } },
      { protocol: 'udp', portRange: { start: 1, end: 65_535 } },
      { protocol: 'icmp', icmpInfo: { type: -1, code: -1 } },
    ],
    policy: {
      volumes: [{ id: 'shop/web/data', path: '/data' }],
      placement: { labels: { disk: 'ssd' }, needs: { 'example.com/gpu': 1 }, tolerate: ['spot'] },
    },
  });
  expect([lrpFor('command: x').egressRules, lrpFor('image: a, egress: []').egressRules]).toEqual([[], []]);
});

test.each([
  [service('image: "No Such"'), /image: must be an image such as/],
  [service('image: a, stack: b'), /stack: cannot go with "image"/],
  [service('image: a, image_credentials: { username: u }'), /password: is required/],
  [service('image: a, args: -c max_connections=5'), /args.*must be a list/],
  [service('image: a, command: serve it, args: [-v]'), /args.*write them into that line/],
  [service('image: a, cpus: 500m'), /cpus.*a number of CPUs/],
  [service('command: a, cpus: 1'), /cpus.*needs an "image"/],
  [service('command: a, health: { image: true }'), /image.*needs an "image"/],
  [service('image: a, port: 80, health: { image: true, http: / }'), /has http and image/],
  [service('image: a, files: { id: { text: a, mode: rw } }'), /mode.*octal/],
  [service('image: a, files: { id: { mode: 600 } }'), /text/],
  [service('command: x, user: "1000:50"'), /user: can name a group only with an "image"/],
  [service('command: x, egress: []'), /egress: needs an "image"/],
  [service('image: a, egress: [{ to: example.com }]'), /to: must be an address/],
  [service('image: a, egress: [{ to: 10.0.0.1, ports: 9-1 }]'), /must be a port, or a range/],
  [service('image: a, egress: [{ to: 10.0.0.1, ports: 1, protocol: all }]'), /only tcp and udp have ports/],
  [service('image: a, instances: 2, volumes: { d: /d }'), /instances: must be 0 or 1/],
  [service('image: a, volumes: { d: /a/../b }'), /without "\.\."/],
  [service('command: x, volumes: { d: /d }'), /must be relative on the host stack/],
  [service('command: x, routes: [a.test]'), /routes: needs a "port"/],
  [service('command: x, port: 1, routes: ["https://a.test:8443"]'), /without a port/],
  [service('command: x, port: 1, routes: ["ftp://a.test"]'), /a host name such as/],
  [service('command: x, port: 1, routes: ["https://*.a.test"]'), /wildcard.*tls: SECRET/],
  [service('command: x, port: 1, routes: ["https://10.0.0.1"]'), /needs a host name for HTTPS/],
  [service('command: x, port: 1, routes: [a.test], protocol: grpc'), /one of http1, http2/],
  [service('command: x, port: 1, routes: [{ host: a.test, tcp: 1 }]'), /must be a host name, \{/],
  [service('command: x, after: [wbe]'), /no service or job "wbe"; did you mean "web"/],
  [`${service('command: x, after: [m]')}\njobs: { m: { command: x, after: web } }`, /a cycle: web after m after web/],
  [service('command: "${{ secret.a }}"'), /"secret.a" is unknown: a reference is one of vars.NAME, secrets.NAME/],
  [service('command: "${{ services.db.host }}"'), /there is no service "db"/],
  [service('command: "${{ services.web.port }}"'), /the service web has no "port"/],
  [service('image: "${{ secrets.a }}"'), /can stand only in env/],
  [service('command: "\\0$${{ secrets.a }}"'), /cannot hold a NUL/],
  [job('schedule: "61 * * * *"'), /schedule: "61 \* \* \* \*" is not a cron line: .*61/],
  [job('schedule: every night'), /write five fields/],
  [job('schedule: "0 0 30 2 *"'), /there is no such day/],
  [job('schedule: "@daily", timezone: Mars/Olympus'), /timezone: must be a time zone .* not "Mars\/Olympus"/],
  [job('overlap: queue'), /overlap: needs a "schedule"/],
])('%s is refused', (text, fault) => {
  expect(readManifest(text).faults?.map(({ key, cause }) => `${key}: ${cause}`)).toEqual([
    expect.stringMatching(fault),
  ]);
});

test('further ports are mapped, but neither checked nor put in $PORT', () => {
  const lrp = lrpFor('image: a, ports: [80, 22], routes: [a.test, { tcp: 2222, port: 22 }], env: { PORT: 1 }');
  expect([lrp.ports, lrp.checkDefinition, featuresNeededBy(lrp.policy)]).toEqual([[80, 22], undefined, []]);
  expect(lrp.environmentVariables).toMatchObject([{ name: 'PORT', value: '1' }]);
});

test("a container's check may name any port, also beside a command", () => {
  const lrp = lrpFor('image: a, health: { tcp: 5432, command: ready }');
  expect(lrp).toMatchObject({ ports: [], monitor: {}, checkDefinition: { checks: [{ tcpCheck: { port: 5432 } }] } });
  expect(featuresNeededBy(lrp.policy)).toEqual(['mounts']);
});

test.each([
  ['image: a, ports: 80, routes: [{ tcp: 1, port: 81 }]', /one of its "ports"/],
  ['command: a, mounts: { /a: b }', /needs an "image"/],
  ['image: a, mounts: { a: b }', /absolute path/],
  ['image: a, mounts: { /a: { source: b, keep: ../c } }', /without ".."/],
  ['image: a, mounts: { /a: b }, volumes: { a: /a }', /a volume has this path/],
  ['image: a, tmpfs: /proc/a', /outside \/dev, \/proc/],
  ['image: a, aliases: ["a b"]', /host name/],
])('%s is refused', (fields, cause) => {
  expect(readManifest(service(fields)).faults).toMatchObject([{ line: 3, cause: expect.stringMatching(cause) }]);
});
