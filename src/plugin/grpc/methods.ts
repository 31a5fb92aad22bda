import type { DescMessage } from '@bufbuild/protobuf';
import * as wire from '../generated/plugin_pb.js';

export interface Method<Call extends DescMessage = DescMessage, Reply extends DescMessage = DescMessage> {
  path: string;
  call: Call;
  reply: Reply;
}

const method = <Call extends DescMessage, Reply extends DescMessage>(
  path: string,
  call: Call,
  reply: Reply,
): Method<Call, Reply> => ({ path, call, reply });

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the table is its own type
export function providerMethods(protocol: 5 | 6) {
  const path = (in5: string, in6 = in5): string => `/tfplugin${protocol}.Provider/${protocol === 5 ? in5 : in6}`;
  return {
    schema: method(path('GetSchema', 'GetProviderSchema'), wire.NothingSchema, wire.ProviderSchemaReplySchema),
    validateProvider: method(
      path('PrepareProviderConfig', 'ValidateProviderConfig'),
      wire.ConfigCallSchema,
      wire.ValueReplySchema,
    ),
    validateResource: method(
      path('ValidateResourceTypeConfig', 'ValidateResourceConfig'),
      wire.TypedConfigCallSchema,
      wire.ProblemsReplySchema,
    ),
    validateDataSource: method(
      path('ValidateDataSourceConfig', 'ValidateDataResourceConfig'),
      wire.TypedConfigCallSchema,
      wire.ProblemsReplySchema,
    ),
    configure: method(path('Configure', 'ConfigureProvider'), wire.ConfigureCallSchema, wire.ProblemsReplySchema),
    upgrade: method(path('UpgradeResourceState'), wire.UpgradeCallSchema, wire.ValueReplySchema),
    read: method(path('ReadResource'), wire.ReadCallSchema, wire.ReadReplySchema),
    plan: method(path('PlanResourceChange'), wire.ChangeCallSchema, wire.PlanReplySchema),
    apply: method(path('ApplyResourceChange'), wire.ApplyCallSchema, wire.ApplyReplySchema),
    import: method(path('ImportResourceState'), wire.ImportCallSchema, wire.ImportReplySchema),
    readDataSource: method(path('ReadDataSource'), wire.DataSourceCallSchema, wire.ValueReplySchema),
    move: method(path('MoveResourceState'), wire.MoveCallSchema, wire.MoveReplySchema),
    identities: method(path('GetResourceIdentitySchemas'), wire.NothingSchema, wire.IdentitiesReplySchema),
    upgradeIdentity: method(path('UpgradeResourceIdentity'), wire.UpgradeCallSchema, wire.IdentityReplySchema),
    validateEphemeral: method(
      path('ValidateEphemeralResourceConfig'),
      wire.TypedConfigCallSchema,
      wire.ProblemsReplySchema,
    ),
    open: method(path('OpenEphemeralResource'), wire.TypedConfigCallSchema, wire.OpenReplySchema),
    renew: method(path('RenewEphemeralResource'), wire.OpenedCallSchema, wire.RenewReplySchema),
    close: method(path('CloseEphemeralResource'), wire.OpenedCallSchema, wire.ProblemsReplySchema),
    functions: method(path('GetFunctions'), wire.NothingSchema, wire.FunctionsReplySchema),
    callFunction: method(path('CallFunction'), wire.FunctionCallSchema, wire.FunctionReplySchema),
    stop: method(path('Stop', 'StopProvider'), wire.NothingSchema, wire.StopReplySchema),
  };
}

export const PROVISIONER_METHODS = {
  schema: method('/tfplugin5.Provisioner/GetSchema', wire.NothingSchema, wire.ProvisionerSchemaReplySchema),
  validate: method('/tfplugin5.Provisioner/ValidateProvisionerConfig', wire.ConfigCallSchema, wire.ProblemsReplySchema),
  provision: method('/tfplugin5.Provisioner/ProvisionResource', wire.ProvisionCallSchema, wire.ProvisionReplySchema),
  stop: method('/tfplugin5.Provisioner/Stop', wire.NothingSchema, wire.StopReplySchema),
};

export const SHUTDOWN = method('/plugin.GRPCController/Shutdown', wire.NothingSchema, wire.NothingSchema);
export const OUTPUT = method('/plugin.GRPCStdio/StreamStdio', wire.NothingSchema, wire.OutputReplySchema);
export const HEALTH = method('/grpc.health.v1.Health/Check', wire.HealthCallSchema, wire.HealthReplySchema);
