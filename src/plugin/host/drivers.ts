import type { Diagnostic, Outcome } from '../diagnostics.js';
import type * as Protocol4 from '../protocol4/messages.js';
import type { Question } from '../sdk/definitions.js';
import type { ProviderSchema, Schema } from '../values/schema.js';
import type { Values } from '../values/value.js';
import type { Control } from './running-plugin.js';
import type { ResourceState } from './state.js';

/** A creation or an update that a provider has planned. */
export interface PlannedStep {
  values: Values;
  /** The attributes and blocks that differ from the prior state. */
  changed: string[];
  replacedBy: string[];
  /** What the provider marks as sensitive beyond its schema. */
  sensitive: string[];
  apply(): Promise<Outcome<ResourceState | null>>;
}

/** A provider's calls under one protocol. Configurations have been checked, and types exist. */
export interface ProviderDriver extends Control {
  schema: ProviderSchema;
  raw?: Protocol4.Provider;
  validateProvider(config: Values): Promise<Diagnostic[]>;
  validateResource(type: string, config: Values): Promise<Diagnostic[]>;
  validateDataSource(type: string, config: Values): Promise<Diagnostic[]>;
  /** Returns the settings with the user's answers added. */
  prompt?(config: Values, ask: (question: Question) => Promise<string>): Promise<Outcome<Values>>;
  configure(config: Values): Promise<Diagnostic[]>;
  /** Brings a stored state up to this provider's version and protocol. The other calls take only its result. */
  upgrade(state: ResourceState): Promise<Outcome<ResourceState>>;
  plan(type: string, prior: ResourceState | null, config: Values): Promise<Outcome<PlannedStep>>;
  destroy(prior: ResourceState): Promise<Outcome<ResourceState | null>>;
  read(state: ResourceState): Promise<Outcome<ResourceState | null>>;
  import(type: string, id: string): Promise<Outcome<ResourceState[]>>;
  readDataSource(type: string, config: Values): Promise<Outcome<Values>>;
}

export interface Provisioning {
  connection: Record<string, string>;
  state?: ResourceState;
  onOutput(line: string): void;
}

export interface ProvisionerDriver extends Control {
  schema: Schema | null;
  raw?: Protocol4.Provisioner;
  validate(config: Values): Promise<Diagnostic[]>;
  apply(config: Values, provisioning: Provisioning): Promise<Diagnostic[]>;
}
