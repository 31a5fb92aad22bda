// Protocol 4's calls and structures under their Go names. Gob leaves out zero values, so every field is optional.
import type { ValueType } from '../values/schema.js';

/** `Raw` keeps `${…}` as written and `Config` is evaluated. Values are plain, or a `GoValue`. */
export interface ResourceConfig {
  ComputedKeys?: string[];
  Raw?: Record<string, unknown>;
  Config?: Record<string, unknown>;
}

export interface InstanceInfo {
  /** `type.name` */
  Id?: string;
  ModulePath?: string[];
  Type?: string;
}

export interface InstanceState {
  ID?: string;
  Attributes?: Record<string, string>;
  Ephemeral?: { ConnInfo?: Record<string, string>; Type?: string };
  Meta?: Record<string, unknown>;
  Tainted?: boolean;
}

export interface AttributeDiff {
  Old?: string;
  New?: string;
  NewComputed?: boolean;
  NewRemoved?: boolean;
  NewExtra?: unknown;
  RequiresNew?: boolean;
  Sensitive?: boolean;
  /** 1 for an input, 2 for an output. */
  Type?: number;
}

export interface InstanceDiff {
  Attributes?: Record<string, AttributeDiff>;
  Destroy?: boolean;
  DestroyDeposed?: boolean;
  DestroyTainted?: boolean;
  Meta?: Record<string, unknown>;
}

export interface BasicError {
  Message?: string;
}

export interface Reply {
  Error?: BasicError;
}

export interface Validation {
  Warnings?: string[];
  Errors?: BasicError[];
}

export interface InputOptions {
  Id?: string;
  Query?: string;
  Description?: string;
  Default?: string;
}

export interface Attribute {
  Type?: ValueType;
  Required?: boolean;
  Optional?: boolean;
  Computed?: boolean;
  Sensitive?: boolean;
  Description?: string;
}

export interface Block {
  Attributes?: Record<string, Attribute>;
  /** `Nesting` counts from 1: single, list, set, map. */
  BlockTypes?: Record<string, { Block?: Block; Nesting?: number; MinItems?: number; MaxItems?: number }>;
}

export interface ProviderSchema {
  Provider?: Block;
  ResourceTypes?: Record<string, Block>;
  DataSources?: Record<string, Block>;
  ResourceTypeSchemaVersions?: Record<string, number>;
}

export type UIInput = (options: InputOptions) => Promise<string>;
export type UIOutput = (line: string) => void | Promise<void>;

/** The calls as they are on the wire. A provider's own errors are in the result. */
export interface Provider {
  Resources(): Promise<{ Name?: string; Importable?: boolean; SchemaAvailable?: boolean }[]>;
  DataSources(): Promise<{ Name?: string; SchemaAvailable?: boolean }[]>;
  GetSchema(call: {
    Req?: { ResourceTypes?: string[]; DataSources?: string[] };
  }): Promise<Reply & { Schema?: ProviderSchema }>;
  Input(call: { Config?: ResourceConfig }, ask: UIInput): Promise<Reply & { Config?: ResourceConfig }>;
  Validate(call: { Config?: ResourceConfig }): Promise<Validation>;
  ValidateResource(call: { Config?: ResourceConfig; Type?: string }): Promise<Validation>;
  ValidateDataSource(call: { Config?: ResourceConfig; Type?: string }): Promise<Validation>;
  Configure(config: ResourceConfig): Promise<Reply>;
  /** No `Diff` means no change. */
  Diff(call: {
    Info?: InstanceInfo;
    State?: InstanceState;
    Config?: ResourceConfig;
  }): Promise<Reply & { Diff?: InstanceDiff }>;
  /** No `State` means destroyed. `State` and `Error` may both be set. */
  Apply(call: {
    Info?: InstanceInfo;
    State?: InstanceState;
    Diff?: InstanceDiff;
  }): Promise<Reply & { State?: InstanceState }>;
  Refresh(call: { Info?: InstanceInfo; State?: InstanceState }): Promise<Reply & { State?: InstanceState }>;
  ImportState(call: { Info?: InstanceInfo; Id?: string }): Promise<Reply & { State?: InstanceState[] }>;
  ReadDataDiff(call: { Info?: InstanceInfo; Config?: ResourceConfig }): Promise<Reply & { Diff?: InstanceDiff }>;
  ReadDataApply(call: { Info?: InstanceInfo; Diff?: InstanceDiff }): Promise<Reply & { State?: InstanceState }>;
  Stop(): Promise<Reply>;
  /** The host has closed its stream. */
  Close(): Promise<void>;
}

export interface Provisioner {
  Validate(call: { Config?: ResourceConfig }): Promise<Validation>;
  Apply(call: { State?: InstanceState; Config?: ResourceConfig }, output: UIOutput): Promise<Reply>;
  Stop(): Promise<Reply>;
  Close(): Promise<void>;
}
