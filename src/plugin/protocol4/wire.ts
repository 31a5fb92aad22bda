import { any, bool, type GobType, int, mapOf, selfEncoding, sliceOf, string, struct, uint } from '../gob/types.js';

const strings = sliceOf(string);
const stringMap = mapOf(string);
const anyMap = mapOf(any);

const Error = struct({ Message: string });
const Config = struct({ ComputedKeys: strings, Raw: anyMap, Config: anyMap });
const Info = struct({ Id: string, ModulePath: strings, Type: string });
const State = struct({
  ID: string,
  Attributes: stringMap,
  Ephemeral: struct({ ConnInfo: stringMap, Type: string }),
  Meta: anyMap,
  Tainted: bool,
});
const AttributeDiff = struct({
  Old: string,
  New: string,
  NewComputed: bool,
  NewRemoved: bool,
  NewExtra: any,
  RequiresNew: bool,
  Sensitive: bool,
  Type: uint,
});
const Diff = struct({
  Attributes: mapOf(AttributeDiff),
  Destroy: bool,
  DestroyDeposed: bool,
  DestroyTainted: bool,
  Meta: anyMap,
});
const Validation = struct({ Warnings: strings, Errors: sliceOf(Error) });

const blockFields: Record<string, GobType> = {
  Attributes: mapOf(
    struct({
      Type: selfEncoding,
      Required: bool,
      Optional: bool,
      Computed: bool,
      Sensitive: bool,
      Description: string,
    }),
  ),
};
const Block = struct(blockFields);
blockFields.BlockTypes = mapOf(struct({ Block, Nesting: int, MinItems: int, MaxItems: int }));
const Schema = struct({
  Provider: Block,
  ResourceTypes: mapOf(Block),
  DataSources: mapOf(Block),
  ResourceTypeSchemaVersions: mapOf(uint),
});

export type Signature = readonly [argument: GobType, result: GobType];

const Stop: Signature = [any, struct({ Error })];
const Validate: Signature = [struct({ Config }), Validation];

export const PROVIDER_METHODS = {
  Resources: [any, sliceOf(struct({ Name: string, Importable: bool, SchemaAvailable: bool }))],
  DataSources: [any, sliceOf(struct({ Name: string, SchemaAvailable: bool }))],
  GetSchema: [struct({ Req: struct({ ResourceTypes: strings, DataSources: strings }) }), struct({ Schema, Error })],
  Input: [struct({ InputId: uint, Config }), struct({ Config, Error })],
  Validate,
  ValidateResource: [struct({ Config, Type: string }), Validation],
  ValidateDataSource: [struct({ Config, Type: string }), Validation],
  Configure: [Config, struct({ Error })],
  Diff: [struct({ Info, State, Config }), struct({ Diff, Error })],
  Apply: [struct({ Info, State, Diff }), struct({ State, Error })],
  Refresh: [struct({ Info, State }), struct({ State, Error })],
  ImportState: [struct({ Info, Id: string }), struct({ State: sliceOf(State), Error })],
  ReadDataDiff: [struct({ Info, Config }), struct({ Diff, Error })],
  ReadDataApply: [struct({ Info, Diff }), struct({ State, Error })],
  Stop,
} as const satisfies Record<string, Signature>;

export const PROVISIONER_METHODS = {
  Validate,
  Apply: [struct({ OutputId: uint, State, Config }), struct({ Error })],
  Stop,
} as const satisfies Record<string, Signature>;

export const UI_INPUT: Signature = [
  struct({ Id: string, Query: string, Description: string, Default: string }),
  struct({ Value: string, Error }),
];

export const META = anyMap;
