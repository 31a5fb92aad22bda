import { holdEarlyOutput } from './early-output.js';
import type { startProvider as StartProvider } from './host/provider.js';
import type { startProvisioner as StartProvisioner } from './host/provisioner.js';

holdEarlyOutput();

// Writing a plugin.
export { defineProvider, defineProvisioner } from './sdk/define.js';
export type {
  BaseContext,
  ChangeContext,
  Context,
  DataSourceDefinition,
  EphemeralResourceDefinition,
  FunctionDefinition,
  Provider,
  ProviderDefinition,
  Provisioner,
  Question,
  ResourceDefinition,
} from './sdk/definitions.js';
export { field } from './sdk/fields.js';
export type { ConfigOf, Field, FieldOptions, Fields, StateOf } from './sdk/fields.js';
export { validators } from './sdk/validators.js';
export type { ServeOptions } from './serve/options.js';
export { serve } from './serve/serve.js';
export { AttributeError, type AttributePath, type Diagnostic } from './diagnostics.js';

// Hosting one. The code is loaded on first use, since a plugin imports this module too.

/** Starts the provider at `path` and reads its schema. */
export const startProvider: typeof StartProvider = async (...args) =>
  (await import('./host/provider.js')).startProvider(...args);
/** Starts the provisioner at `path`. */
export const startProvisioner: typeof StartProvisioner = async (...args) =>
  (await import('./host/provisioner.js')).startProvisioner(...args);
export { findPlugins, type FoundPlugin, type PluginQuery } from './host/discovery.js';
export { ApplyError, PluginError } from './host/errors.js';
export type { Config } from './host/hosted-plugin.js';
export type { Change, Plan } from './host/plan.js';
export type { HostedProvider, PlanOptions } from './host/provider.js';
export type { HostedProvisioner, ProvisionOptions } from './host/provisioner.js';
export type { CallOptions, StartOptions } from './host/running-plugin.js';
export type { ResourceState } from './host/state.js';

// Both.
export { HANDSHAKE, type Protocol, PROVIDER_PLUGIN_NAME, PROVISIONER_PLUGIN_NAME } from './handshake.js';
export type {
  AttributeSchema,
  BlockSchema,
  FunctionSchema,
  NestedSchema,
  ProviderSchema,
  Schema,
  ValueType,
} from './values/schema.js';
export { UNKNOWN, type Unknown, type Value, type Values } from './values/value.js';
export { GoValue } from './gob/go-value.js';
export type * as Protocol4 from './protocol4/messages.js';
