import { execFile } from 'node:child_process';
import * as z from 'zod';
import { causeOf, codeOf } from '../../platform/errors.js';
import { bearer, type Credentials } from './credentials.js';

const RUN_TIMEOUT_MS = 60_000;
/** Credentials must not run out between our clock and the server's. */
const EXPIRY_MARGIN_MS = 10_000;

export const execConfig = z.object({
  apiVersion: z.enum(['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1']),
  command: z.string().min(1),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
  interactiveMode: z.enum(['Never', 'IfAvailable'], 'an agent has no terminal: write Never or IfAvailable').nullish(),
});
type ExecConfig = z.infer<typeof execConfig>;

const execCredential = z.object({
  apiVersion: z.string(),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

interface Issued {
  readonly credentials: Credentials;
  readonly expiresAtMs: number;
}

function issuedIn(output: string, apiVersion: string): Issued {
  let reply: z.infer<typeof execCredential>;
  try {
    reply = execCredential.parse(JSON.parse(output));
  } catch {
    // The parser's message would quote the output, which may hold a token.
    throw new Error('it did not print an ExecCredential');
  }
  if (reply.apiVersion !== apiVersion) throw new Error(`it answered in ${reply.apiVersion}, not ${apiVersion}`);
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = reply.status;
  if (!token && !(cert && key)) throw new Error('it gave neither a token nor a certificate with its key');
  return {
    credentials: { headers: token ? bearer(token) : {}, ...(cert && key && { cert, key }) },
    expiresAtMs: expirationTimestamp ? Date.parse(expirationTimestamp) - EXPIRY_MARGIN_MS : Infinity,
  };
}

/** A kubeconfig's credential plugin. It runs again when what it gave has expired or been turned down. */
export class ExecPlugin {
  #issued: Issued | undefined;
  #running: Promise<Issued> | undefined;

  constructor(
    private readonly config: ExecConfig,
    private readonly clusterInfo: object,
  ) {}

  async credentials(): Promise<Credentials> {
    if (this.#issued && Date.now() < this.#issued.expiresAtMs) return this.#issued.credentials;
    this.#running ??= this.#run().finally(() => (this.#running = undefined));
    return (this.#issued = await this.#running).credentials;
  }

  forget(): void {
    this.#issued = undefined;
  }

  async #run(): Promise<Issued> {
    const { apiVersion, command, args, env: extra, installHint, provideClusterInfo } = this.config;
    const spec = { interactive: false, ...(provideClusterInfo && { cluster: this.clusterInfo }) };
    const env = {
      ...process.env,
      ...Object.fromEntries((extra ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    };
    try {
      const output = await new Promise<string>((resolve, reject) => {
        const options = { env, timeout: RUN_TIMEOUT_MS, killSignal: 'SIGKILL' as const };
        execFile(command, args ?? [], options, (error, stdout, stderr) => {
          if (!error) return resolve(stdout);
          if (codeOf(error)) return reject(error);
          reject(
            new Error(error.killed ? 'it took too long' : stderr.trim().slice(-500) || `it exited with ${error.code}`),
          );
        }).stdin?.end();
      });
      return issuedIn(output, apiVersion);
    } catch (cause) {
      const hint = codeOf(cause) === 'ENOENT' && installHint ? `. ${installHint}` : '';
      throw new Error(`the credential plugin ${command} failed: ${causeOf(cause)}${hint}`, { cause });
    }
  }
}
