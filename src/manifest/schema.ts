import * as z from 'zod';
import { command, durationMs, mappingOf, matching, scalar, section, sizeMb, textsOf, wholeNumber } from './fields.js';
import { MAX_INSTANCES } from './limits.js';
import { NAME_PATTERN, NAME_RULE } from './names.js';

const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGWINCH', 'SIGKILL'];

const signal = scalar(`one of ${SIGNALS.join(', ')}`, (text) =>
  SIGNALS.find((name) => name === text.toUpperCase() || name === `SIG${text.toUpperCase()}`),
).meta({ examples: SIGNALS });

const env = textsOf('a mapping such as { NAME: value }').optional();

const health = section({
  http: matching('a path such as /healthz', /^\/[!-~]*$/)
    .optional()
    .describe('A path that answers a GET with status 200.'),
  tcp: matching("true, or the service's port", /^(true|yes|on|\d+)$/i)
    .meta({ type: ['boolean', 'integer', 'string'] })
    .optional()
    .describe('The port accepts a connection. This is the default for a service with a port.'),
  command: command.optional().describe('A command that exits 0.'),
  interval: durationMs(10).optional().describe('The pause between checks of a healthy instance. Default: 10s.'),
  timeout: durationMs(1).optional().describe('How long one check may take. Default: 5s.'),
  failures: wholeNumber(1, 1000).optional().describe('Failed checks in a row that end an instance. Default: 3.'),
  start_timeout: durationMs(0)
    .optional()
    .describe('How long an instance has to pass its first check, after its build. 0 is for ever. Default: 60s.'),
});

const stop = section({
  signal: signal.optional().describe('What asks the process to stop. Default: SIGTERM.'),
  timeout: durationMs(0).optional().describe('From that signal to SIGKILL. Default: 10s.'),
});

const work = {
  command: command.describe('What to run. A string runs under sh -c; a list runs as it is.'),
  source: matching('the path of a folder', /./)
    .optional()
    .describe('A folder, relative to this file, that is uploaded and unpacked as the working directory.'),
  build: command.optional().describe('A command that runs before each instance or run starts.'),
  memory: sizeMb.optional().describe('Memory to reserve, such as 256MB.'),
  disk: sizeMb.optional().describe('Disk to reserve, such as 1GB.'),
  env: env.describe("Environment variables, added to the app's."),
  files: textsOf('a mapping such as { config.json: TEXT }').optional().describe('Files to write first, by path.'),
  stop: stop.optional().describe('How a process is stopped.'),
  stack: matching('the name of a stack', /^[\w.-]{1,255}$/)
    .optional()
    .describe('The stack to run on. Default: host.'),
  user: matching('the name of a user', /^[^\s:]{1,255}$/)
    .optional()
    .describe("The user to run as. Default: the cell's --run-as."),
};

const job = section(work);

const service = section({
  ...work,
  instances: wholeNumber(0, MAX_INSTANCES).optional().describe('How many copies to keep running. Default: 1.'),
  port: wholeNumber(1, 65_535).optional().describe('Gives each instance a port, which it finds in $PORT.'),
  health: health.optional().describe('How to tell that an instance works.'),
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
    .describe('Commands that run once each time they are asked for, with skep run.'),
  env: env.describe('Environment variables of every service and job.'),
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
