import type { Diagnostic } from '../../../plugin/diagnostics.js';
import type { Config } from '../../../plugin/host/hosted-plugin.js';
import type { PlanOptions } from '../../../plugin/host/provider.js';
import type { ResourceState } from '../../../plugin/host/state.js';
import type { Schema } from '../../../plugin/values/schema.js';
import type { NumberedPlan, Program } from './calls.js';
import type { HostProcess } from './host-process.js';

/** A `HostedProvider` in the plugin host process. Only the schemas that are asked for come over from there. */
export interface RemoteProvider {
  readonly settings: Schema | null;
  /** Null if the provider cannot describe the type, or does not have it. */
  schemaOf(type: string): Promise<Schema | null>;
  validateProvider(config: Config): Promise<Diagnostic[]>;
  validateResource(type: string, config: Config): Promise<Diagnostic[]>;
  configure(config: Config): Promise<void>;
  read(state: ResourceState): Promise<ResourceState | null>;
  import(type: string, id: string): Promise<ResourceState[]>;
  plan(
    type: string,
    prior: ResourceState | null,
    config: Config | null,
    ignoreChanges?: PlanOptions['ignoreChanges'],
  ): Promise<NumberedPlan>;
  apply(plan: NumberedPlan): Promise<ResourceState | null>;
}

/** Starts a provider. `signal` stops it, whatever it is doing then. */
export async function remoteProvider(
  host: HostProcess,
  program: Program,
  signal: AbortSignal,
): Promise<RemoteProvider> {
  const options = { signal };
  const { number, settings } = await host.call(options, 'start', program);
  const schemas = new Map<string, Promise<Schema | null>>();
  return {
    settings,
    schemaOf(type) {
      if (!schemas.has(type)) schemas.set(type, host.call(options, 'schemaOf', number, type));
      return schemas.get(type)!;
    },
    validateProvider: (...args) => host.call(options, 'validateProvider', number, ...args),
    validateResource: (...args) => host.call(options, 'validateResource', number, ...args),
    configure: (...args) => host.call(options, 'configure', number, ...args),
    read: (...args) => host.call(options, 'read', number, ...args),
    import: (...args) => host.call(options, 'import', number, ...args),
    plan: (...args) => host.call(options, 'plan', number, ...args),
    apply: (plan) => host.call(options, 'apply', number, plan.number),
  };
}
