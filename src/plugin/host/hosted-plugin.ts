import type { Diagnostic, Outcome } from '../diagnostics.js';
import type { Protocol } from '../handshake.js';
import { checkConfig } from '../values/config.js';
import type { Schema } from '../values/schema.js';
import { mapValues, type Values } from '../values/value.js';
import type { Control, RunningPlugin } from './running-plugin.js';

/** Attributes and blocks by name. Values are converted to the schema's types, may be bigints, and may be `UNKNOWN`. */
export type Config = Readonly<Record<string, unknown>>;

/** A plugin's process. It keeps Node running until it is closed. */
export interface HostedPlugin {
  readonly protocol: Protocol;
  readonly pid: number;
  /** Asks the plugin to give up its calls in progress. Afterwards it is only good for closing. */
  stop(): Promise<void>;
  /** Resolves once the plugin, and whatever is left of its process group, is gone. */
  close(): Promise<void>;
}

export function hostedPlugin(plugin: RunningPlugin<Control>): HostedPlugin {
  return {
    protocol: plugin.protocol,
    pid: plugin.process.pid,
    stop: async () => void (await plugin.call((driver) => driver.stop())),
    close: () => plugin.close(),
  };
}

/** Checks a configuration against the schema, if there is one, and then has the plugin check it. */
export async function validate(
  schema: Schema | null,
  config: Config,
  byPlugin: (config: Values) => Promise<Diagnostic[]>,
): Promise<Outcome<Values>> {
  const { value, diagnostics } = schema ? checkConfig(schema, config) : { value: config as Values, diagnostics: [] };
  return { value, diagnostics: diagnostics.length > 0 ? diagnostics : await byPlugin(value) };
}

/** Makes raw calls fail on a crash or a hang, as the others do. */
export function watched<Raw extends object>(plugin: RunningPlugin<Control>, raw: Raw | undefined): Raw | undefined {
  const calls = raw as Record<string, (...args: unknown[]) => Promise<unknown>> | undefined;
  return (
    calls &&
    (mapValues(
      calls,
      (call) =>
        (...args: unknown[]) =>
          plugin.call(() => call(...args)),
    ) as Raw)
  );
}
