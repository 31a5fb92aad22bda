import { PassThrough } from 'node:stream';
import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';
import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import { TLS_NAME, toPem } from '../certificate.js';
import { HEALTH, type Method, OUTPUT, SHUTDOWN } from '../grpc/methods.js';
import { MAX_MESSAGE_BYTES } from '../handshake.js';
import { type Control, type Launch, TransportError } from './running-plugin.js';

const asIs = (bytes: Buffer): Buffer => bytes;

function encode<Call extends DescMessage>(method: Method<Call>, call: MessageInitShape<Call>): Buffer {
  const bytes = toBinary(method.call, create(method.call, call));
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function translate(method: Method, error: ServiceError): Error {
  const isBroken =
    error.code === status.UNAVAILABLE || error.code === status.CANCELLED || /RST_STREAM/.test(error.details);
  return isBroken ? new TransportError(error.details) : new Error(`${method.path.slice(1)}: ${error.details}`);
}

/** A connection to a plugin that speaks protocol 5 or 6. */
export class GrpcClient {
  readonly control: Omit<Control, 'stop'>;
  private readonly client: Client;

  constructor({ process, handshake: { socketPath, certificate }, identity }: Launch) {
    const pair = identity && ([Buffer.from(identity.key), Buffer.from(identity.cert)] as const);
    const security =
      certificate && pair
        ? credentials.createSsl(Buffer.from(toPem(certificate)), ...pair)
        : credentials.createInsecure();
    this.client = new Client(`unix:${socketPath}`, security, {
      'grpc.ssl_target_name_override': TLS_NAME,
      'grpc.default_authority': TLS_NAME,
      'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
      'grpc.max_send_message_length': MAX_MESSAGE_BYTES,
      'grpc.enable_http_proxy': 0,
      'grpc.enable_channelz': 0,
      'grpc.enable_retries': 0,
      'grpc.use_local_subchannel_pool': 1,
    });
    this.control = {
      // HTTP/2 pings would do, but a Go server hangs up on a client that sends them often.
      ping: () => this.call(HEALTH, { service: 'plugin' }),
      quit: () => this.call(SHUTDOWN, {}),
      disconnect: () => this.client.close(),
    };
    void process.ended.then(this.control.disconnect);
    // A Go plugin blocks once its output has no reader. Others need not have this call.
    const output = new PassThrough();
    process.logFrom(output);
    this.stream(OUTPUT, {}, ({ data }) => output.write(data)).catch(() => {});
  }

  call<Call extends DescMessage, Reply extends DescMessage>(
    method: Method<Call, Reply>,
    call: MessageInitShape<Call>,
  ): Promise<MessageShape<Reply>> {
    return new Promise((resolve, reject) => {
      const decode = (bytes: Buffer): MessageShape<Reply> => fromBinary(method.reply, bytes);
      this.client.makeUnaryRequest(method.path, asIs, decode, encode(method, call), (error, reply) => {
        if (error) reject(translate(method, error));
        else resolve(reply as MessageShape<Reply>);
      });
    });
  }

  async stream<Call extends DescMessage, Reply extends DescMessage>(
    method: Method<Call, Reply>,
    call: MessageInitShape<Call>,
    onReply: (reply: MessageShape<Reply>) => void,
  ): Promise<void> {
    await new Promise((resolve, reject) => {
      const replies = this.client.makeServerStreamRequest(
        method.path,
        asIs,
        (bytes) => fromBinary(method.reply, bytes),
        encode(method, call),
      );
      replies.on('error', (error: ServiceError) => reject(translate(method, error))).on('end', resolve);
      replies.on('data', (reply: MessageShape<Reply>) => {
        try {
          onReply(reply);
        } catch (error) {
          reject(error);
        }
      });
    });
  }
}
