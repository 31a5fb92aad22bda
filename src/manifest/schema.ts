import type * as z from 'zod';
import { backup } from './backup.js';
import { build } from './build.js';
import { environments } from './environments.js';
import {
  command,
  durationMs,
  jsonSchemaOf,
  listOf,
  mappingOf,
  matching,
  oneOf,
  positiveSizeMb,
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
    .describe('The check sends a GET to this path, and passes on a 2xx status.'),
  host: scalar('a host name such as shop.example.com, without a scheme or port', (name) =>
    /^[\w-]+(\.[\w-]+)*$/.test(name) && URL.canParse(`https://${name}`) ? name.toLowerCase() : undefined,
  )
    .optional()
    .describe(
      "The `Host` header of an `http` check, for an app that answers only to its own names. Default: the instance's address.",
    ),
  tcp: matching("true, or the service's port", /^(true|yes|on|0*[1-9]\d*)$/i)
    .meta({ type: ['boolean', 'integer', 'string'] })
    .optional()
    .describe(
      "With `true`, the check passes if the service's port accepts a connection. For a container you can name any port, even beside a `command`. Default: `true` for a service with a `port` and no other check.",
    ),
  command: command
    .optional()
    .describe('The check runs this command in the instance, and passes if the command exits with 0.'),
  image: trueOrFalse
    .optional()
    .describe("With `true`, skep runs the image's own `HEALTHCHECK` instead of an `http`, `tcp` or `command` check."),
  interval: durationMs(10)
    .optional()
    .describe(
      'The time between checks of a healthy instance. The cell checks a starting instance several times a second. Default: `10s`.',
    ),
  timeout: durationMs(1).optional().describe('A check fails if it takes longer than this. Default: `5s`.'),
  failures: wholeNumber(1, 1000)
    .optional()
    .describe('After this many failed checks in a row, skep replaces the instance. Default: `3`.'),
  start_timeout: durationMs(0)
    .optional()
    .describe(
      'The time that an instance has to pass its first check, counted from the start of its command. `0` means no limit. Default: `60s`.',
    ),
});

const stop = section({
  signal: signal
    .optional()
    .describe("The signal that asks the process to stop. Default: the image's stop signal, or else `SIGTERM`."),
  timeout: durationMs(0)
    .optional()
    .describe('The time that the process has to exit before the cell sends `SIGKILL`. Default: `10s`.'),
});

const rollout = section({
  surge: wholeNumber(0, MAX_INSTANCES)
    .optional()
    .describe(
      'The number of extra instances that a rollout may run. With `0`, skep stops an old instance before it starts a new instance. Default: `1`.',
    ),
  canaries: wholeNumber(0, MAX_INSTANCES)
    .optional()
    .describe(
      "The number of new instances that start first. They must stay healthy for the health check's `interval` times `failures` before skep stops any old instance. Default: `0`.",
    ),
  watch: durationMs(0)
    .optional()
    .describe('The time that the first new instance must stay healthy before the rollout continues. Default: `5s`.'),
  deadline: durationMs(100)
    .optional()
    .describe(
      'The rollout fails if it makes no progress for this long. Default: `10m`, or no limit while the app has no live revision.',
    ),
});

const work = {
  command: command
    .optional()
    .describe(
      "The command to run, which replaces an image's entrypoint. Required unless there is an image or a Dockerfile. A string runs under `sh -c`, and a list runs without a shell. Default: the image's entrypoint.",
    ),
  args: args
    .optional()
    .describe("Arguments for the image's entrypoint, or for a `command` that is a list. Default: the image's command."),
  workdir: matching('the path of a folder', /./)
    .optional()
    .describe("The working directory of a container. Default: the image's working directory."),
  image: image.optional().describe('The container image to run, as `[REGISTRY/]NAME[:TAG][@DIGEST]`.'),
  image_credentials: imageCredentials.optional().meta({
    description: 'The login for the registry that holds the image.',
    examples: [{ username: 'shop', password: '${{ secrets.registry_token }}' }],
  }),
  source: matching('the path of a folder', /./)
    .optional()
    .describe(
      'A folder, relative to the manifest, that skep uploads and unpacks as the working directory. Default: an empty folder.',
    ),
  build: build.optional().meta({
    description:
      'How to build the `source`. skep builds a mapping with `dockerfile` or `run` once for each revision. If you give only a command, the command runs before each start instead.',
    examples: [{ dockerfile: 'Dockerfile', target: 'production' }, { run: 'npm ci' }],
  }),
  memory: sizeMb
    .optional()
    .describe(
      'The memory that the server reserves on a cell for each instance or run, such as `256MB`. The `host` stack does not enforce it as a limit. Default: none.',
    ),
  disk: sizeMb
    .optional()
    .describe(
      'The disk space that the server reserves on a cell for each instance or run, such as `1GB`. The `host` stack does not enforce it as a limit. Default: none.',
    ),
  cpu_weight: wholeNumber(1, 100).optional().describe("A container's share of the CPU when the machine is busy."),
  cpus: cpuMillis
    .optional()
    .describe('The number of CPUs that a container may use at most, such as `1.5`. Default: no limit.'),
  shm_size: positiveSizeMb.optional().describe("The size of a container's `/dev/shm`. Default: `64MB`."),
  env: env.describe('Environment variables. They override the variables of `env_file` and of the top-level `env`.'),
  env_file: listOf(matching('the path of a file', /./))
    .optional()
    .describe(
      'Files of `NAME=VALUE` lines, relative to the manifest. Each file overrides the earlier files and the top-level `env`.',
    ),
  files: files.optional().meta({
    description:
      'Files that the cell writes after it unpacks the source. Each path maps to a text, or to `{ text, mode }`. On the `host` stack, an absolute path is a path on the machine.',
    examples: [{ 'config.ini': 'debug = false', 'db.key': { text: '${{ secrets.db_key }}', mode: '0600' } }],
  }),
  ...mountKeys,
  stop: stop
    .optional()
    .meta({ description: 'How the cell stops the process.', examples: [{ signal: 'SIGINT', timeout: '30s' }] }),
  stack: matching('the name of a stack', /^[\w.-]{1,255}$/)
    .optional()
    .describe('The stack to run on when there is no `image`. The `host` stack runs plain processes. Default: `host`.'),
  user: matching('a user, or USER:GROUP', /^[^\s:]{1,255}(:[^\s:]{1,255})?$/)
    .optional()
    .describe(
      "The user to run as. In a container you can write `USER:GROUP`, by name or number. Default: the image's user, or the cell's `--run-as`.",
    ),
  egress: egress.optional().meta({
    description:
      'The only destinations that a container may connect to. With `egress: []` it reaches only the services whose addresses it is given. The `host` stack refuses this key, because skep cannot confine plain processes. Default: no restriction.',
    examples: [
      [
        { to: '10.0.0.0/8', ports: [443, '8000-8080'] },
        { to: '10.0.0.2', ports: 53, protocol: 'udp' },
      ],
    ],
  }),
  placement: placement.optional().meta({
    description: 'The conditions that a cell must meet to run this work. Default: any cell without tags.',
    examples: [{ labels: { disk: 'ssd' }, tags: ['payments'], needs: { 'example.com/gpu': 1 }, tolerate: ['spot'] }],
  }),
  after: listOf(matching('the name of a service or job', /./))
    .optional()
    .describe('The jobs that must succeed, and the services that must be healthy, before a deploy starts this work.'),
};

const job = section({
  ...work,
  schedule: cron
    .optional()
    .describe(
      'A cron line that says when the job runs, such as `30 2 * * *`. Put quotes around a line that starts with `*` or `@`.',
    ),
  timezone: timezone.optional().describe('The time zone of the schedule, such as `Europe/Berlin`. Default: `UTC`.'),
  overlap: oneOf(['skip', 'queue', 'allow'])
    .optional()
    .describe(
      'What skep does when a run is due and an earlier run has not ended: skip the new run, queue it, or allow both. Default: `skip`.',
    ),
  timeout: durationMs(1)
    .optional()
    .describe(
      'A run fails if it takes longer than this. The time includes a plain `build` command. Default: no limit.',
    ),
  on_deploy: trueOrFalse
    .optional()
    .describe('With `true`, the job runs in each deploy, even if no service lists it under `after`. Default: `false`.'),
  retries: wholeNumber(0, 100).optional().describe('The number of times that skep retries a failed run. Default: `0`.'),
});

const hostName = matching('a host name of up to 63 characters', HOST_NAME_PATTERN);

const service = section({
  ...work,
  instances: instances.optional().meta({
    description:
      'The number of instances to keep running. `per-cell` runs one instance on each cell, and `{ min, max, cpu }` scales by CPU use. Default: `1`.',
    examples: [3, 'per-cell', { min: 2, max: 10, cpu: '70%' }],
  }),
  port: wholeNumber(1, 65_535)
    .optional()
    .describe(
      'Gives each instance a port. The process must listen on `$PORT`. On the `host` stack, `$PORT` is a free port of the cell instead of this number.',
    ),
  ports: listOf(wholeNumber(1, 65_535))
    .refine((ports) => ports.length <= MAX_PORTS, `may list at most ${MAX_PORTS} ports`)
    .optional()
    .describe(
      'More ports of a container that routes may lead to. skep does not check these ports, and does not put them in `$PORT`.',
    ),
  hostname: hostName
    .optional()
    .describe(
      "The host name of the service's containers. With this key, each container finds its own address under the service's name and aliases. Default: `APP-SERVICE` for a service with volumes, or else a new name at each start.",
    ),
  aliases: listOf(hostName)
    .refine((names) => names.length <= MAX_ALIASES, `may list at most ${MAX_ALIASES} names`)
    .optional()
    .describe("More names under which the app's containers reach the service."),
  health: health.optional().meta({
    description:
      'The health check, which tells skep whether an instance works. Default: a TCP check if the service has a `port`.',
    examples: [{ http: '/healthz', interval: '5s', start_timeout: '2m' }],
  }),
  ...routingKeys,
  rollout: rollout.optional().meta({
    description: "How a rollout replaces the service's instances.",
    examples: [{ surge: 2, canaries: 1, watch: '30s' }],
  }),
  allow: listOf(matching(`the name of an app (${NAME_RULE})`, NAME_PATTERN))
    .optional()
    .describe('Other apps that may connect to the service, at `SERVICE.APP.internal`. Default: none.'),
  volumes: volumes
    .optional()
    .describe(
      'Folders that outlive the instance and the app, as `{ NAME: PATH }`. A service with volumes stays on one cell and has at most one instance. On the `host` stack, the path must be relative.',
    ),
  backup: backup.optional().meta({
    description: "When and how skep backs up the service's volumes.",
    examples: [{ schedule: '0 3 * * *', keep: { daily: 7, weekly: 4 } }],
  }),
});

const named = { propertyNames: { pattern: NAME_PATTERN.source } };

export const manifestSchema = section({
  app: matching(`a name (${NAME_RULE})`, NAME_PATTERN).describe("The app's name. `--app` overrides it."),
  services: mappingOf('a mapping of names to services', service)
    .meta(named)
    .optional()
    .describe("The services, by name. skep keeps each service's instances running."),
  jobs: mappingOf('a mapping of names to jobs', job)
    .meta(named)
    .optional()
    .describe(
      'The jobs, by name. A job runs on a schedule, in a deploy, or when you call `skep run`. A job cannot have the name of a service.',
    ),
  env: env.describe('Environment variables for every service and job.'),
  secrets: mappingOf(
    'a mapping such as { NAME: { file: PATH } }',
    section({
      file: matching('the path of a file', /./).describe(
        "The file that holds the secret's value, relative to the manifest.",
      ),
    }),
  )
    .optional()
    .meta({
      description: 'Secrets that each apply reads from files and sets as part of its deploy, by name.',
      examples: [{ api_key: { file: './api-key.txt' } }],
    }),
  ...resourceKeys,
  environments: environments.optional().meta({
    description:
      'Named sets of an app name and vars, such as staging and production. If the manifest has any, you must choose one with `--env`.',
    examples: [{ staging: { app: 'shop-staging', vars: { host: 'staging.example.com' } } }],
  }),
  vars: textsOf('a mapping such as { NAME: default }')
    .optional()
    .describe(
      'The vars that `${{ vars.NAME }}` can use, as `{ NAME: DEFAULT }`. `--var NAME=VALUE` overrides a default. You must give a value for a var that has no default.',
    ),
});

export type WrittenJob = z.output<typeof job>;
export type WrittenService = z.output<typeof service>;
export type WrittenManifest = z.output<typeof manifestSchema>;

/** Top-level keys that skep skips: a place for YAML anchors, and an editor's pointer to the schema. */
export const SKIPPED_KEY = /^(x-|\$schema$)/;

/** The content of skep.schema.json. */
export function editorSchema(): object {
  return { title: 'skep.yaml', ...jsonSchemaOf(manifestSchema), patternProperties: { [SKIPPED_KEY.source]: {} } };
}
