import { copyFileSync, existsSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf } from '../diagnostics.js';
import { DefinedProvider } from '../sdk/define.js';
import type { Provider } from '../sdk/definitions.js';
import { checkOptions, type KnownOptions } from '../sdk/known-options.js';
import { localName, serveAttachable } from '../serve/attachable.js';
import { mapValues } from '../values/value.js';
import { CliError, Workspace } from './workspace.js';

export interface StepResult {
  /** The attributes in the state, by an address such as `files_text.a`. */
  resources: Record<string, Record<string, unknown>>;
  outputs: Record<string, unknown>;
  /** What the apply printed. */
  log: string;
  /** Where the configuration and the state are. */
  folder: string;
}

export interface TestStep {
  /** The configuration to apply. By default, that of the step before. */
  config?: string;
  /** Runs first, for instance to change an object behind Terraform's back. */
  before?(): unknown;
  /** The apply must fail with this. Line breaks count as spaces, since Terraform wraps its messages. */
  error?: RegExp;
  /** An address. Importing its id into a copy of the state that lacks it must give an empty plan too. */
  reimport?: string;
  /** Throws to fail. */
  check?(result: StepResult): unknown;
}

export interface ProviderTest {
  provider: Provider;
  steps: readonly TestStep[];
  /** The name or path of Terraform or OpenTofu. By default `$TF_ACC_TERRAFORM_PATH`, or else `terraform`. */
  cli?: string;
  /** The provider's source, if the configurations have their own `required_providers` or it has only functions. */
  source?: string;
  protocol?: 5 | 6;
}

const TEST: KnownOptions<ProviderTest> = {
  provider: 'object',
  steps: 'array',
  cli: 'string',
  source: 'string',
  protocol: 'count',
};
const STEP: KnownOptions<TestStep> = {
  config: 'string',
  before: 'function',
  error: 'object',
  reimport: 'string',
  check: 'function',
};
const STATE = 'terraform.tfstate';

interface ShownModule {
  resources?: { address: string; values: Record<string, unknown> }[];
  child_modules?: ShownModule[];
}

async function readState(workspace: Workspace): Promise<Pick<StepResult, 'resources' | 'outputs'>> {
  const { values } = JSON.parse((await workspace.run('show', '-json')).stdout) as {
    values?: { outputs?: Record<string, { value: unknown }>; root_module?: ShownModule };
  };
  const resourcesIn = ({ resources = [], child_modules = [] }: ShownModule = {}): [
    string,
    Record<string, unknown>,
  ][] => [
    ...resources.map(({ address, values }): [string, Record<string, unknown>] => [address, values]),
    ...child_modules.flatMap(resourcesIn),
  ];
  return {
    resources: Object.fromEntries(resourcesIn(values?.root_module)),
    outputs: mapValues(values?.outputs ?? {}, ({ value }) => value),
  };
}

async function expectEmptyPlan(workspace: Workspace, after: string, ...args: string[]): Promise<void> {
  const { hasChanges, output } = await workspace.run('plan', '-detailed-exitcode', ...args);
  if (hasChanges) throw new Error(`the plan after the ${after} is not empty:\n${output}`);
}

async function reimport(workspace: Workspace, address: string): Promise<void> {
  const id = (await readState(workspace)).resources[address]?.id;
  if (typeof id !== 'string') throw new Error(`the state has no ${address} to import`);
  const copy = 'reimported.tfstate';
  copyFileSync(join(workspace.folder, STATE), join(workspace.folder, copy));
  await workspace.run('state rm', `-state=${copy}`, address);
  await workspace.run('import', `-state=${copy}`, '--', address, id);
  await expectEmptyPlan(workspace, 'import', `-state=${copy}`);
}

/** Returns what the apply printed. */
async function apply(workspace: Workspace, expected: RegExp | undefined): Promise<string> {
  try {
    const { output } = await workspace.run('apply', '-auto-approve');
    if (!expected) return output;
  } catch (error) {
    if (!expected || !(error instanceof CliError)) throw error;
    if (error.message.replace(/\s+/g, ' ').search(expected) !== -1) return error.message;
    throw new Error(`the error does not match ${expected}: ${error.message}`, { cause: error });
  }
  throw new Error(`the apply succeeded, and should have failed with ${expected}`);
}

/** Destroys under the latest configuration that Terraform accepts. */
async function destroy(workspace: Workspace, configs: string[], use: (config: string) => Promise<void>): Promise<void> {
  let failure: unknown;
  for (const config of existsSync(join(workspace.folder, STATE)) ? new Set(configs.toReversed()) : []) {
    try {
      await use(config);
      await workspace.run('destroy', '-auto-approve');
      failure = undefined;
      break;
    } catch (error) {
      failure ??= error;
    }
  }
  if (failure) throw new Error(`objects may be left, and their state is in ${workspace.folder}: ${messageOf(failure)}`);
  rmSync(workspace.folder, { recursive: true, force: true });
}

/**
 * Applies each step with a real CLI and checks that the next plan is empty, then destroys what was made. The provider
 * runs in this process, so mocks, breakpoints and coverage work.
 */
export async function testProvider(test: ProviderTest): Promise<void> {
  checkOptions('testProvider', test, TEST, ['provider', 'steps']);
  const { provider, steps, protocol = 6, cli = process.env.TF_ACC_TERRAFORM_PATH || 'terraform' } = test;
  steps.forEach((step, index) => checkOptions(`step ${index + 1}`, step, STEP));
  if (!(provider instanceof DefinedProvider)) throw new Error('make the provider with defineProvider');
  if (steps[0]?.config === undefined) throw new Error('the first step needs a config');
  const name = test.source?.split('/').at(-1) ?? localName(provider);
  if (!name) throw new Error('give the provider a source, such as example.test/me/files');
  const source = test.source ?? `example.test/test/${name}`;
  const header = `terraform {\n  required_providers {\n    ${name} = { source = "${source}" }\n  }\n}\n`;

  const served = await serveAttachable(provider, source, protocol);
  const workspace = new Workspace(cli.includes('/') ? resolve(cli) : cli, { TF_REATTACH_PROVIDERS: served.setting });
  const use = async (config: string): Promise<void> => {
    workspace.write('main.tf', config);
    workspace.write('provider.tf', /^\s*required_providers\b/m.test(config) ? '' : header);
    // Only modules and other providers need installing.
    if (/^\s*(module\s+"|required_providers\b)/m.test(config)) await workspace.run('init');
  };

  const configs: string[] = [];
  const failures: unknown[] = [];
  try {
    for (const step of steps) {
      configs.push(step.config ?? configs.at(-1) ?? '');
      await step.before?.();
      await use(configs.at(-1) ?? '');
      const log = await apply(workspace, step.error);
      if (!step.error) await expectEmptyPlan(workspace, 'apply');
      if (step.reimport) await reimport(workspace, step.reimport);
      if (step.check) await step.check({ ...(await readState(workspace)), log, folder: workspace.folder });
    }
  } catch (error) {
    // The error itself goes on, since a test runner shows an assertion's diff from it.
    if (error instanceof Error) {
      const { message, stack } = error;
      error.message = `step ${configs.length}: ${message}`;
      error.stack = stack?.replace(message, () => error.message);
    }
    failures.push(error);
  }
  await destroy(workspace, configs, use).catch((error) => failures.push(error));
  served.close();
  if (failures.length > 1) throw new AggregateError(failures, failures.map(messageOf).join('\n'));
  if (failures.length > 0) throw failures[0];
}
