import { ApiClient, ApiError } from '../client/api-client.js';
import { BbsClient } from '../client/bbs/bbs-client.js';
import type { Target } from '../client/target.js';
import { BbsError } from '../model/errors.js';
import { causeOf } from '../platform/errors.js';
import { readTextFile } from '../platform/files.js';
import { AttributeError, type ConfigOf, field, type Fields, type ResourceDefinition } from '../plugin/index.js';
import type { Tools } from './tools.js';

export const targetSettings = {
  server: field.string({ description: 'A URL, or several with commas. Default: $SKEP_SERVER, or the local skep dev.' }),
  credentials: field.string({
    description: 'The path of a credentials file, or its content. Default: $SKEP_CREDENTIALS.',
  }),
};

export const providerSettings = {
  ...targetSettings,
  ca_file: field.string({ description: "The CA of a Diego BBS's certificate." }),
  cert_file: field.string({ description: 'A client certificate.' }),
  key_file: field.string({ description: "That certificate's key." }),
};

type Settings = ConfigOf<typeof providerSettings>;

export interface Connection {
  readonly api: ApiClient;
  readonly bbs: BbsClient;
  readonly tools: Tools;
}

export function targetOf(settings: Settings, tools: Tools): Target {
  if (!settings.cert_file !== !settings.key_file) throw new Error('cert_file and key_file go together');
  let target = tools.resolveTarget({
    server: settings.server || process.env.SKEP_SERVER,
    credentials: settings.credentials || process.env.SKEP_CREDENTIALS,
  });
  for (const part of ['ca', 'cert', 'key'] as const) {
    const path = settings[`${part}_file`];
    try {
      if (path) target = { ...target, tls: { ...target.tls, [part]: readTextFile(path) } };
    } catch (error) {
      throw new AttributeError(`${part}_file`, `cannot read ${path}: ${causeOf(error)}`);
    }
  }
  return target;
}

export function connect(settings: Settings, tools: Tools): Connection {
  const target = targetOf(settings, tools);
  return { api: new ApiClient(target), bbs: new BbsClient(target), tools };
}

export function isRefusal(error: unknown, type: string): boolean {
  return (error instanceof ApiError || error instanceof BbsError) && error.type === type;
}

/** The result of a call, or null if what it is about does not exist. */
export function unlessMissing<Result>(call: Promise<Result>): Promise<Result | null> {
  return call.catch((error: unknown) => {
    if (isRefusal(error, 'ResourceNotFound')) return null;
    throw error;
  });
}

export function alreadyExists(what: string, type: string, id: string): Error {
  return new Error(`${what} exists already. To manage it here: terraform import ${type}.NAME ${id}`);
}

/** Only gives the handlers their types. */
export function resource<Schema extends Fields>(
  definition: ResourceDefinition<Schema, Connection>,
): ResourceDefinition<Schema, Connection> {
  return definition;
}
