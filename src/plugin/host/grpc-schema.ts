// A provider may have thousands of types, of which a host uses a few. Each is decoded when it is first looked at.
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import { type PackedSchemaReply, PackedSchemaReplySchema, VersionedBlockSchema } from '../generated/plugin_pb.js';
import { fromProblems, fromSchema } from '../grpc/messages.js';
import { providerMethods } from '../grpc/methods.js';
import type { Schema } from '../values/schema.js';
import { refusal } from './errors.js';
import type { GrpcClient } from './grpc-client.js';
import type { SchemaCache } from './schema-cache.js';

export function decodedOnUse(packed: Record<string, Uint8Array>): Record<string, Schema> {
  const schemas: Record<string, Schema> = {};
  for (const [name, bytes] of Object.entries(packed)) {
    let schema: Schema | undefined;
    Object.defineProperty(schemas, name, {
      enumerable: true,
      configurable: true,
      get: () => (schema ??= fromSchema(fromBinary(VersionedBlockSchema, bytes))),
      set: (given: Schema) => (schema = given),
    });
  }
  return schemas;
}

export async function describeProvider(
  client: GrpcClient,
  protocol: 5 | 6,
  cache?: SchemaCache,
): Promise<PackedSchemaReply> {
  const cached = await cache?.get(protocol);
  if (cached) return fromBinary(PackedSchemaReplySchema, cached);
  const described = await client.call({ ...providerMethods(protocol).schema, reply: PackedSchemaReplySchema }, {});
  const failure = refusal(fromProblems(described.problems));
  if (failure) throw failure;
  // Any other provider sets itself up in this call, and must get it each time.
  if (described.capabilities?.schemaCallOptional)
    await cache?.set(protocol, toBinary(PackedSchemaReplySchema, described));
  return described;
}
