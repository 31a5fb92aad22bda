// What the plugin host process does for the server. Providers and plans stay here, and the server knows their numbers.
import { basename } from 'node:path';
import type { Diagnostic } from '../../../plugin/diagnostics.js';
import type { Config } from '../../../plugin/host/hosted-plugin.js';
import type { Plan } from '../../../plugin/host/plan.js';
import { type HostedProvider, type PlanOptions, startProvider } from '../../../plugin/host/provider.js';
import { type HostedProvisioner, startProvisioner } from '../../../plugin/host/provisioner.js';
import type { StartOptions } from '../../../plugin/host/running-plugin.js';
import type { ResourceState } from '../../../plugin/host/state.js';
import type { Schema } from '../../../plugin/values/schema.js';
import { own } from '../../../plugin/values/value.js';
import { pruned } from './pruned.js';

export interface Call {
  readonly signal: AbortSignal;
  readonly onOutput: (line: string) => void;
}

export interface Program extends Pick<StartOptions, 'cwd' | 'env' | 'timeoutMs' | 'schemaCache'> {
  readonly path: string;
}

export interface NumberedPlan extends Plan {
  readonly number: number;
}

export class Calls {
  readonly #providers: HostedProvider[] = [];
  readonly #plans: Plan[] = [];

  constructor(private readonly log: (plugin: string, line: string) => void) {}

  async start(call: Call, program: Program): Promise<{ number: number; settings: Schema | null }> {
    const provider = await startProvider(program.path, this.#startOptions(call, program));
    return { number: this.#providers.push(provider) - 1, settings: provider.schema.provider };
  }

  schemaOf(_: Call, provider: number, type: string): Schema | null {
    const schema = own(this.#providers[provider]!.schema.resources, type);
    return schema ? pruned(schema) : null;
  }

  validateProvider(call: Call, provider: number, config: Config): Promise<Diagnostic[]> {
    return this.#providers[provider]!.validateProvider(config, call);
  }

  validateResource(call: Call, provider: number, type: string, config: Config): Promise<Diagnostic[]> {
    return this.#providers[provider]!.validateResource(type, config, call);
  }

  configure(call: Call, provider: number, config: Config): Promise<void> {
    return this.#providers[provider]!.configure(config, call);
  }

  read(call: Call, provider: number, state: ResourceState): Promise<ResourceState | null> {
    return this.#providers[provider]!.read(state, call);
  }

  import(call: Call, provider: number, type: string, id: string): Promise<ResourceState[]> {
    return this.#providers[provider]!.import(type, id, call);
  }

  async plan(
    { signal }: Call,
    provider: number,
    type: string,
    prior: ResourceState | null,
    config: Config | null,
    ignoreChanges?: PlanOptions['ignoreChanges'],
  ): Promise<NumberedPlan> {
    const plan = await this.#providers[provider]!.plan(type, prior, config, { signal, ignoreChanges });
    return { ...plan, number: this.#plans.push(plan) - 1 };
  }

  apply(call: Call, provider: number, plan: number): Promise<ResourceState | null> {
    return this.#providers[provider]!.apply(this.#plans[plan]!, call);
  }

  validateProvisioner(call: Call, program: Program, config: Config): Promise<Diagnostic[]> {
    return this.#withProvisioner(call, program, (provisioner) => provisioner.validate(config, call));
  }

  provision(call: Call, program: Program, config: Config, state: ResourceState): Promise<void> {
    return this.#withProvisioner(call, program, (provisioner) => provisioner.apply(config, { ...call, state }));
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#providers.map((provider) => provider.close()));
  }

  async #withProvisioner<Result>(
    call: Call,
    program: Program,
    use: (provisioner: HostedProvisioner) => Promise<Result>,
  ): Promise<Result> {
    const provisioner = await startProvisioner(program.path, this.#startOptions(call, program));
    return use(provisioner).finally(() => provisioner.close());
  }

  #startOptions({ signal }: Call, { path, ...options }: Program): StartOptions {
    return { ...options, signal, onLog: (line) => this.log(basename(path), line) };
  }
}
