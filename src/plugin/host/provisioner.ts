import type { Diagnostic, Outcome } from '../diagnostics.js';
import type * as Protocol4 from '../protocol4/messages.js';
import type { Schema } from '../values/schema.js';
import { hasUnknown, type Values } from '../values/value.js';
import { refuse } from './errors.js';
import { type Config, type HostedPlugin, hostedPlugin, validate, watched } from './hosted-plugin.js';
import { type CallOptions, type StartOptions, startPlugin } from './running-plugin.js';
import type { ResourceState } from './state.js';

export interface ProvisionOptions extends CallOptions {
  connection?: Record<string, string>;
  /** The object that is being provisioned. Only protocol 4 passes it on. */
  state?: ResourceState;
  onOutput?(line: string): void;
}

/** A running provisioner. A refusal or a failure is thrown as a `PluginError`. */
export interface HostedProvisioner extends HostedPlugin {
  /** Null under protocol 4, where a provisioner cannot describe itself. */
  readonly schema: Schema | null;
  readonly raw: Protocol4.Provisioner | undefined;
  validate(config: Config, options?: CallOptions): Promise<Diagnostic[]>;
  /** Validates, then runs. */
  apply(config: Config, options?: ProvisionOptions): Promise<void>;
}

/** Starts the provisioner at `path`. */
export async function startProvisioner(path: string, options: StartOptions = {}): Promise<HostedProvisioner> {
  const plugin = await startPlugin(path, options, [4, 5], async (launch) => {
    const drivers = await (launch.handshake.protocol === 4
      ? import('./protocol4-driver.js')
      : import('./grpc-driver.js'));
    return drivers.provisionerDriver(launch);
  });
  const { driver } = plugin;
  const check = (config: Config): Promise<Outcome<Values>> => validate(driver.schema, config, driver.validate);

  return {
    ...hostedPlugin(plugin),
    schema: driver.schema,
    raw: watched(plugin, driver.raw),
    validate: async (config, callOptions) => (await plugin.call(() => check(config), callOptions)).diagnostics,
    apply: (input, { connection = {}, state, onOutput = () => {}, signal } = {}) =>
      plugin.call(
        async () => {
          if (hasUnknown(input)) throw refuse('a provisioner cannot run while its configuration has unknown values');
          const config = plugin.orThrow(await check(input));
          plugin.orThrow({ value: null, diagnostics: await driver.apply(config, { connection, state, onOutput }) });
        },
        { signal },
      ),
  };
}
