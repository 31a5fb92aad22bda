import { join } from 'node:path';
import { formatAddress } from '../../platform/addresses.js';
import { causeOf } from '../../platform/errors.js';
import { readTextFile } from '../../platform/files.js';

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Who we are, for one request. `cert` and `key` are in PEM. */
export interface Credentials {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly cert?: string;
  readonly key?: string;
}

/** Where an API server is, and how to be known to it. */
export interface Cluster {
  /** It may have a path, behind a gateway. */
  readonly server: URL;
  readonly tls: { readonly ca?: string; readonly servername?: string; readonly rejectUnauthorized?: boolean };
  /** Asked before each request, since tokens and certificates are rotated. */
  credentials(): Promise<Credentials>;
  /** The server did not accept the credentials, so any that are cached must go. */
  unauthorized?(): void;
}

export function readText(what: string, path: string): string {
  try {
    return readTextFile(path);
  } catch (cause) {
    throw new Error(`cannot read ${what} ${path}: ${causeOf(cause)}`, { cause });
  }
}

export const bearer = (token: string): Credentials['headers'] => ({ authorization: `Bearer ${token.trim()}` });

/** The cluster that this pod runs in, as its service account. */
export function inCluster(env: NodeJS.ProcessEnv, folder = SERVICE_ACCOUNT_FOLDER): Cluster {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw new Error('this is not a Kubernetes pod (KUBERNETES_SERVICE_HOST or _PORT is not set): give --kubeconfig');
  }
  const readToken = (): string => readText("the service account's token", join(folder, 'token'));
  readToken();
  return {
    server: new URL(`https://${formatAddress({ host, port: Number(port) })}`),
    tls: { ca: readText("the cluster's CA", join(folder, 'ca.crt')) },
    credentials: async () => ({ headers: bearer(readToken()) }),
  };
}
