// A value does what its writer expects, is refused with the fix, or, if someone may mean it, gets a warning.
import { expect, test } from 'vitest';
import { timesOf } from '../../src/manifest/cron.js';
import { readManifest } from '../../src/manifest/read.js';

const service = (fields) => `app: shop\nservices:\n  web: { command: x, ${fields} }`;
const block = (lines) => `app: shop\nservices:\n  web:\n    command: x\n    ${lines.replaceAll('\n', '\n    ')}\n`;
const job = (fields) => `app: shop\njobs:\n  report: { ${fields} }`;
const scheduled = (cron, more = '') => job(`command: x, schedule: "${cron}", ${more}`);
const causes = (faults) => faults?.map(({ key, cause }) => `${key}: ${cause}`);

function firstTimes(cron, count) {
  const after = timesOf({ cron });
  // A Friday.
  let ms = Date.parse('2027-01-01T00:00:30Z');
  return Array.from({ length: count }, () => new Date((ms = after(ms))).toISOString().slice(5, 16));
}

test.each([
  ['0 3 ? * TUE', ['01-05T03:00', '01-12T03:00']],
  ['0 3 ? * 2', ['01-05T03:00', '01-12T03:00']],
  ['0 3 15 * ?', ['01-15T03:00', '02-15T03:00']],
  ['0 3 */1 * MON', ['01-04T03:00', '01-11T03:00']],
  ['0 12 * * ? *', ['01-01T12:00', '01-02T12:00']],
  ['15 10 ? * 6L 2027', ['01-29T10:15', '02-26T10:15']],
  ['0 8 ? * 2-6 *', ['01-01T08:00', '01-04T08:00']],
  ['0 8 ? * 2#1 *', ['01-04T08:00', '02-01T08:00']],
  ['0 0 12 ? * MON-FRI', ['01-01T12:00', '01-04T12:00']],
  ['0 0 12 ? * 1 *', ['01-03T12:00', '01-10T12:00']],
  ['0 0 12 * * 1', ['01-04T12:00', '01-11T12:00']],
  ['0/15 * * * *', ['01-01T00:15', '01-01T00:30', '01-01T00:45', '01-01T01:00']],
  ['5/30 * * * *', ['01-01T00:05', '01-01T00:35', '01-01T01:05']],
  ['0 23-1 * * *', ['01-01T01:00', '01-01T23:00', '01-02T00:00']],
  ['0 3 * * Sat-Mon', ['01-02T03:00', '01-03T03:00', '01-04T03:00', '01-09T03:00']],
  ['0 3 * February tues,Thursday', ['02-02T03:00', '02-04T03:00']],
  ['0 3 1-7 * +MON', ['01-04T03:00', '02-01T03:00']],
  ['30 45 ? * * *', ['01-01T00:45', '01-01T01:45']],
])('the schedule %s', (cron, want) => {
  const { manifest, warnings } = readManifest(scheduled(cron));
  // As written, so that applying it again changes nothing.
  expect([manifest.jobs[0].schedule.cron, warnings]).toEqual([cron, []]);
  expect(firstTimes(cron, want.length)).toEqual(want);
});

test('a stored schedule that is refused now still has times', () => {
  expect(firstTimes('0 0 12 ? * 2', 2)).toEqual(['01-05T12:00', '01-12T12:00']);
});

test.each([
  [scheduled('0 0 12 ? * 2'), /Sunday to Quartz.*name the days/],
  [scheduled('*/90 * * * *'), /a step of 90 does not fit into the minutes/],
  [scheduled('0 3 * * Tuseday'), /"Tuseday" is no weekday; write 0 to 6 or SUN to SAT/],
  [scheduled('0 3 * * MON *'), /"MON" is no month.*the first is the second/],
  [scheduled('0 12 * * ? 2019'), /no such day/],
  [scheduled('CRON_TZ=UTC 0 3 * * *'), /as "timezone"/],
  [scheduled('@every 5m'), /write one of @hourly/],
  [`\`\`\`yaml\n${block('port: 80')}\`\`\``, /remove the ``` lines/],
  [`// exported\n${block('port: 80')}`, /starts with "#", not "\/\/"/],
  [service('env: { HOSTS: a,b }'), /env.b: inside \{ \} a comma starts a new key/],
  [service('env: { MODE:fast }'), /put a space after the ":"/],
  [block('env:\n  PASSWORD: &x7f'), /PASSWORD: put quotes around a value that starts with "&"/],
  [block('files:\n  key: !!binary aGk='), /not decoded/],
  [service('files: { ~/.ssh/config: x }'), /"~" and \$HOME are not filled in/],
  [service('volumes: { data: $HOME/data }'), /"~" and \$HOME are not filled in/],
  [service('image: pg, volumes: { data: "/data:rw" }'), /without a source or a mode/],
  [service('image: pg, volumes: { data: "./db:/data" }'), /without a source or a mode/],
  [service('health: { command: [CMD, curl, localhost] }'), /leave out "CMD"/],
  [service('port: 80, health: { tcp: 0 }'), /must be true, or the service's port/],
  [service('port: 80, routes: [5432]'), /write \{ tcp: PORT \}/],
  [service('port: 80, routes: "a.test/api/*"'), /takes no "\*"/],
  [service('placement: { tags: "a,b" }'), /write a list/],
  [service('placement: { tolerate: "spot=true:NoSchedule" }'), /key alone/],
])('refuses %s', (text, want) => {
  expect(causes(readManifest(text).faults)).toEqual([expect.stringMatching(want)]);
});

test.each([
  [scheduled('*/45 * * * *'), /not always 45 minutes apart/],
  [scheduled('0 3 */14 * *'), /starts again at day 1 of each month/],
  [scheduled('0 3 1-7 * MON'), /put \+ before the weekday/],
  [scheduled('* 3 * * *'), /every minute of those hours/],
  [scheduled('@daily', 'timezone: Etc/GMT+2'), /2 h behind UTC/],
  [scheduled('@daily', 'timezone: EST'), /abbreviation/],
  [service('env: { HOSTS: a, b }'), /a comma starts a new key/],
  [block('env: &unused'), /starts with "&"/],
  [block('env:\n  COLOUR: #fff\n  SIZE: 2'), /COLOUR: is empty; put quotes/],
  [service('env: { PATH: "/opt/bin:$PATH" }'), /PATH: a \$VARIABLE is not filled in/],
  [service('env: { URL: "${DATABASE_URL:-x}" }'), /not filled in/],
  [service('env: { KEY: "{{ secrets.key }}" }'), /looks like \$\{\{ secrets.key \}\}/],
  [service('env: { CF_INSTANCE_IP: 10.0.0.1 }'), /skep sets this/],
  [`env: { PORT: 3000 }\n${service('port: 8080')}`, /web does not get this value/],
  [job('command: [serve, --port, $PORT]'), /without a shell/],
  [job('command: [npm start]'), /name of the program/],
  [job('command: [make, "&&", make, install]'), /without a shell/],
  [service('files: { a.conf: ./a.conf }'), /hold this path as its text/],
  [service('files: { a: x, ./a: y }'), /only one of them counts/],
  [service('image: pg, egress: { to: 0.0.0.0 }'), /write 0.0.0.0\/0/],
  [service('port: 80, routes: false'), /taken for a host name/],
  [service('cpu_weight: 50'), /no effect on a plain process/],
  [service('port: 80, health: { start_timeout: 20m }'), /raise "rollout.deadline"/],
  [service('image: pg, egress: { to: 10.0.0.2, ports: 53 }'), /protocol: udp/],
  [service('port: 80, routes: "a.test/users/:id"'), /plain prefix/],
])('accepts with a warning %s', (text, want) => {
  expect(causes(readManifest(text).warnings)).toEqual([expect.stringMatching(want)]);
});

test.each([
  service('env: { HASH: "$2b$10$Nabc", PRICE: $5, EMPTY: , A: "a,b", KEY: "${{ secrets.key }}", B: "$${{ vars.x }}" }'),
  job('command: "serve --port $PORT && true", build: [bash, -ec, "echo $HOME"]'),
  block('env:\n  EMPTY: # filled in later\n  A: &a\n  B: *a'),
  `vars: { a: 1 }\nx-notes: { see: a,b }\n${scheduled('*/15 9-17 * * 1-5', 'timezone: CET')}`,
])('has nothing to say about %s', (text) => {
  expect(readManifest(text)).toMatchObject({ ok: true, warnings: [] });
});
