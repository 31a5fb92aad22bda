// A Locket client that knows the fields by their numbers, and shares no code with skep's.
import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { Client, credentials, status } from '@grpc/grpc-js';

const TEXTS = ['key', 'owner', 'value', 'type'];
const same = (bytes) => bytes;
const delimited = (writer, number) => writer.tag(number, WireType.LengthDelimited);

function withResource(resource) {
  const writer = new BinaryWriter();
  delimited(writer, 1).fork();
  for (const [at, name] of TEXTS.entries()) if (resource[name]) delimited(writer, at + 1).string(resource[name]);
  if (resource.type_code) writer.tag(5, WireType.Varint).int32(resource.type_code);
  return writer.join();
}

const WRITERS = {
  Lock: ({ ttl = 0, ...resource }) => withResource(resource).tag(2, WireType.Varint).int64(ttl),
  Release: withResource,
  Fetch: ({ key = '' }) => delimited(new BinaryWriter(), 1).string(key),
  FetchAll: ({ type = '', type_code = 0 }) =>
    delimited(new BinaryWriter(), 1).string(type).tag(2, WireType.Varint).int32(type_code),
};

function resourcesIn(bytes) {
  const resources = [];
  for (const outer = new BinaryReader(bytes); outer.pos < outer.len;) {
    outer.tag();
    const resource = {};
    for (const reader = new BinaryReader(outer.bytes()); reader.pos < reader.len;) {
      const [number] = reader.tag();
      resource[TEXTS[number - 1] ?? 'type_code'] = number === 5 ? reader.int32() : reader.string();
    }
    resources.push(resource);
  }
  return resources.sort((a, b) => ((a.key ?? '') < (b.key ?? '') ? -1 : 1));
}

/** Each call resolves to `{ resources }` or to `{ code, message }`. Without `tls` it speaks plain HTTP/2. */
export function locketAt(address, tls) {
  const pem = (name) => (tls[name] ? Buffer.from(tls[name]) : null);
  const security = tls ? credentials.createSsl(pem('ca'), pem('key'), pem('cert')) : credentials.createInsecure();
  const client = new Client(address, security, {
    'grpc.enable_http_proxy': 0,
    'grpc.use_local_subchannel_pool': 1,
    'grpc.initial_reconnect_backoff_ms': 50,
    'grpc.max_reconnect_backoff_ms': 50,
    ...(tls && { 'grpc.ssl_target_name_override': 'localhost' }),
  });
  const call = (name, request) =>
    new Promise((resolve) => {
      const bytes = Buffer.from(WRITERS[name](request).finish());
      client.makeUnaryRequest(`/models.Locket/${name}`, same, same, bytes, (error, response) =>
        resolve(error ? { code: status[error.code], message: error.details } : { resources: resourcesIn(response) }),
      );
    });
  return { call, close: () => client.close() };
}
