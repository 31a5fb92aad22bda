import * as z from 'zod';
import { backup } from './backup.js';
import { build } from './build.js';
import { environments } from './environments.js';
import {
  command,
  durationMs,
  listOf,
  mappingOf,
  matching,
  scalar,
  section,
  sizeMb,
  textsOf,
  trueOrFalse,
  wholeNumber,
} from './fields.js';
import { files } from './files.js';
import { instances } from './instances.js';
import { args, cpuMillis, egress, image, imageCredentials, placement, volumes } from './isolation.js';
import { MAX_ALIASES, MAX_INSTANCES, MAX_PORTS } from './limits.js';
import { mountKeys } from './mounts.js';
import { HOST_NAME_PATTERN, NAME_PATTERN, NAME_RULE } from './names.js';
import { resourceKeys } from './resources.js';
import { routingKeys } from './routes.js';
import { cron, timezone } from './schedule.js';

const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGWINCH', 'SIGKILL'];

const signal = scalar(`one of ${SIGNALS.join(', ')}`, (text) =>
  SIGNALS.find((name) => name === text.toUpperCase() || name === `SIG${text.toUpperCase()}`),
).meta({ examples: SIGNALS });

const env = textsOf('a mapping such as { NAME: value }').optional();

const health = section({
  http: matching('a path such as /healthz', /^\/[!-~]*$/)
    .optional()
    .describe('A path that answers a GET with a 2xx status.'),
  host: scalar('a host name such as shop.example.com, without a scheme or port', (name) =>
    /^[\w-]+(\.[\w-]+)*$/.test(name) && URL.canParse(`https://${name}`) ? name.toLowerCase() : undefined,
  )
    .optional()
    .describe("The Host header of an HTTP check. Default: the instance's address."),
  tcp: matching("true, or the service's port", /^(true|yes|on|0*[1-9]\d*)$/i)
    .meta({ type: ['boolean', 'integer', 'string'] })
    .optional()
    .describe('The port accepts a connection. This is the default for a service with a port.'),
  command: command.optional().describe('A command that exits 0.'),
  image: trueOrFalse.optional().describe("The image's own HEALTHCHECK passes."),
  interval: durationMs(10).optional().describe('The pause between checks of a healthy instance. Default: 10s.'),
  timeout: durationMs(1).optional().describe('How long one check may take. Default: 5s.'),
  failures: wholeNumber(1, 1000).optional().describe('Failed checks in a row that end an instance. Default: 3.'),
  start_timeout: durationMs(0)
    .optional()
    .describe('How long an instance has to pass its first check, after its build. 0 is for ever. Default: 60s.'),
});

const stop = section({
  signal: signal.optional().describe("What asks the process to stop. Default: the image's, or SIGTERM."),
  timeout: durationMs(0).optional().describe('From that signal to SIGKILL. Default: 10s.'),
});

const rollout = section({
  surge: wholeNumber(0, MAX_INSTANCES)
    .optional()
    .describe('How many extra instances an update may run. With 0 it stops one first. Default: 1.'),
  canaries: wholeNumber(0, MAX_INSTANCES)
    .optional()
    .describe('New instances that must stay healthy for a while before any old one stops. Default: 0.'),
  watch: durationMs(0)
    .optional()
    .describe('How long the first new instance must stay healthy before an update goes on. Default: 5s.'),
  deadline: durationMs(100).optional().describe('How long an update may go without progress. Default: 10m.'),
});

const OVERLAPS = ['skip', 'queue', 'allow'] as const;

const work = {
  command: command.optional().describe('What to run. A string runs under sh -c; a list runs as it is.'),
  args: args.optional().describe("Arguments for the image's entrypoint, in place of the image's command."),
  workdir: matching('the path of a folder', /./)
    .optional()
    .describe("A container's working directory. Default: the image's."),
  image: image.optional().describe('A container image, whose entrypoint runs unless there is a command.'),
  image_credentials: imageCredentials.optional().describe("For the image's registry."),
  source: matching('the path of a folder', /./)
    .optional()
    .describe('A folder, relative to this file, that is uploaded and unpacked as the working directory.'),
  build: build
    .optional()
    .describe('{ dockerfile } or { run }, built once for each revision. A plain command runs before each start.'),
  memory: sizeMb.optional().describe('Memory to reserve, such as 256MB.'),
  disk: sizeMb.optional().describe('Disk to reserve, such as 1GB.'),
  cpu_weight: wholeNumber(1, 100).optional().describe('The share of a busy CPU that a container gets, from 1 to 100.'),
  cpus: cpuMillis.optional().describe('The most CPU that a container may use, such as 1.5.'),
  shm_size: sizeMb
    .refine((mb) => mb > 0, 'must be more than 0')
    .optional()
    .describe("The size of a container's /dev/shm. Default: 64MB."),
  env: env.describe("Environment variables, added to the app's."),
  env_file: listOf(matching('the path of a file', /./))
    .optional()
    .describe('Files of NAME=VALUE lines, relative to this file, whose variables come under "env".'),
  files: files.optional().describe('Files to write first, by path: each a text, or { text, mode }.'),
  ...mountKeys,
  stop: stop.optional().describe('How a process is stopped.'),
  stack: matching('the name of a stack', /^[\w.-]{1,255}$/)
    .optional()
    .describe('The stack to run on. Default: host.'),
  user: matching('a user, or USER:GROUP', /^[^\s:]{1,255}(:[^\s:]{1,255})?$/)
    .optional()
    .describe("The user to run as. Default: the cell's --run-as, or the image's own."),
  egress: egress.optional().describe('All that a container may connect to. Default: everything.'),
  placement: placement.optional().describe('Which cells will do.'),
  after: listOf(matching('the name of a service or job', /./))
    .optional()
    .describe('In a deploy, the jobs that must succeed and the services that must be healthy first.'),
};

const job = section({
  ...work,
  schedule: cron.optional().describe('When to run, as a cron line.'),
  timezone: timezone.optional().describe('The time zone of the schedule. Default: UTC.'),
  overlap: scalar(`one of ${OVERLAPS.join(', ')}`, (name) => OVERLAPS.find((known) => known === name.toLowerCase()))
    .meta({ examples: [...OVERLAPS] })
    .optional()
    .describe('What a schedule does while an earlier run goes on. Default: skip.'),
  timeout: durationMs(1).optional().describe('How long a run may take, with its build.'),
  on_deploy: trueOrFalse.optional().describe('Runs it in each deploy, even if no service comes after it.'),
  retries: wholeNumber(0, 100).optional().describe('How often a failed run is tried again. Default: 0.'),
});

const hostName = matching('a host name of up to 63 characters', HOST_NAME_PATTERN);

const service = section({
  ...work,
  instances: instances
    .optional()
    .describe('How many copies to keep running: a number, per-cell, or { min, max, cpu }. Default: 1.'),
  port: wholeNumber(1, 65_535).optional().describe('Gives each instance a port, which it finds in $PORT.'),
  ports: listOf(wholeNumber(1, 65_535))
    .refine((ports) => ports.length <= MAX_PORTS, `may list at most ${MAX_PORTS} ports`)
    .optional()
    .describe('Ports of a container that routes may lead to. They are not checked, and not put in $PORT.'),
  hostname: hostName
    .optional()
    .describe("Its containers' host name. Each then finds itself under the service's names."),
  aliases: listOf(hostName)
    .refine((names) => names.length <= MAX_ALIASES, `may list at most ${MAX_ALIASES} names`)
    .optional()
    .describe("Further names by which the app's containers call it."),
  health: health.optional().describe('How to tell that an instance works.'),
  ...routingKeys,
  rollout: rollout.optional().describe('How an update replaces its instances.'),
  allow: listOf(matching(`the name of an app (${NAME_RULE})`, NAME_PATTERN))
    .optional()
    .describe('Other apps that may connect to it, as SERVICE.APP.internal.'),
  volumes: volumes.optional().describe('Folders that outlive the instance, by name. They bind it to one cell.'),
  backup: backup.optional().describe('When and how its volumes are backed up.'),
});

const named = { propertyNames: { pattern: NAME_PATTERN.source } };

export const manifestSchema = section({
  app: matching(`a name (${NAME_RULE})`, NAME_PATTERN).describe('The name of the app.'),
  services: mappingOf('a mapping of names to services', service)
    .meta(named)
    .optional()
    .describe('Processes that are kept running.'),
  jobs: mappingOf('a mapping of names to jobs', job)
    .meta(named)
    .optional()
    .describe('Commands that run on a schedule, in a deploy, or with skep run.'),
  env: env.describe('Environment variables of every service and job.'),
  secrets: mappingOf(
    'a mapping such as { NAME: { file: PATH } }',
    section({ file: matching('the path of a file', /./).describe('Relative to this file.') }),
  )
    .optional()
    .describe('Secrets that each apply sets from files.'),
  ...resourceKeys,
  environments: environments.optional().describe('Names and vars to deploy it with. With any, --env must choose one.'),
  vars: textsOf('a mapping such as { NAME: default }')
    .optional()
    .describe('Defaults for ${{ vars.NAME }}, which --var overrides.'),
});

export type WrittenJob = z.output<typeof job>;
export type WrittenService = z.output<typeof service>;
export type WrittenManifest = z.output<typeof manifestSchema>;

/** Top-level keys that skep skips: a place for YAML anchors, and an editor's pointer to the schema. */
export const SKIPPED_KEY = /^(x-|\$schema$)/;

/** The content of skep.schema.json. */
export function editorSchema(): object {
  const schema = z.toJSONSchema(manifestSchema, { io: 'input', target: 'draft-7' });
  return { title: 'skep.yaml', ...schema, patternProperties: { [SKIPPED_KEY.source]: {} } };
}
