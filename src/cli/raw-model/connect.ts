import { readFileSync } from 'node:fs';
import { BbsClient } from '../../client/bbs/bbs-client.js';
import { causeOf } from '../../platform/errors.js';
import { decodeText } from '../../platform/text.js';
import { resolveTarget, type TargetOptions } from '../target.js';
import { UsageError } from '../usage-error.js';

export interface ConnectOptions extends TargetOptions {
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

export function readNamedFile(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    throw new Error(`cannot read ${path}: ${causeOf(cause)}`, { cause });
  }
}

export function connect(options: ConnectOptions): BbsClient {
  const { caFile, certFile, keyFile } = options;
  if (!certFile !== !keyFile) throw new UsageError('--cert-file and --key-file go together');
  const target = resolveTarget(options);
  const tls = { ...target.tls };
  if (caFile) tls.ca = decodeText(readNamedFile(caFile));
  if (certFile) tls.cert = decodeText(readNamedFile(certFile));
  if (keyFile) tls.key = decodeText(readNamedFile(keyFile));
  return new BbsClient({ ...target, tls });
}
