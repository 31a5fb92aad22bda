import { connect } from 'node:net';
import { withoutQuery } from '../../api/url-secrets.js';
import type { Message } from '../../model/messages.js';
import { formatAddress } from '../../platform/addresses.js';
import type { Clock } from '../../platform/clock.js';
import { causeOf, codeOf } from '../../platform/errors.js';
import type { Sandbox } from '../runtime/runtime.js';
import { get, parseUrl } from '../transfer/http.js';
import { nested, onAbort } from '../waiting.js';
import { type AppHosts, askInstance, isPass } from './app-check.js';
import { explainRefusal } from './listening.js';

const DEFAULT_TIMEOUT_MS = 1000;
const DEFAULT_INTERVAL_MS = 30_000;
const HEADERS = { 'user-agent': 'diego-healthcheck', 'x-forwarded-proto': 'https', connection: 'close' };

/** A probe that the cell could not run, which says nothing about the instance. */
export interface NotRun {
  because: string;
}

export interface Probe {
  /** Resolves to what is wrong, or to undefined for a pass. */
  run(signal: AbortSignal): Promise<string | NotRun | undefined>;
  /** The pause between runs once it has passed. */
  intervalMs: number;
  /** A sentence on why it fails just now, if the cell can tell more than the fault does. */
  explain?(): Promise<string | undefined>;
}

type Attempt = (signal: AbortSignal) => Promise<void>;

/** With `app`, an HTTP check has an app's rules. Without, it has Diego's. */
export function probeFor(
  { tcpCheck, httpCheck }: Message<'Check'>,
  sandbox: Sandbox,
  clock: Clock,
  app?: AppHosts,
): Probe {
  const { port: containerPort = 0, intervalMs } = httpCheck ?? tcpCheck ?? {};
  const timeoutMs = Number(httpCheck?.requestTimeoutMs ?? tcpCheck?.connectTimeoutMs ?? 0) || DEFAULT_TIMEOUT_MS;
  const { host, port } = sandbox.locate(containerPort);
  const address = formatAddress({ host, port });
  const path = httpCheck?.path.startsWith('/') ? httpCheck.path : `/${httpCheck?.path ?? ''}`;
  const [what, attempt] = httpCheck
    ? [`HTTP request to '${withoutQuery(path)}' on port ${port}`, httpAttempt(`http://${address}${path}`, clock, app)]
    : [`TCP connection to ${address}`, tcpAttempt(host, port)];

  const run: Probe['run'] = (signal) =>
    nested(signal, async (limit) => {
      const cancelTimer = clock.after(timeoutMs, () => limit.abort());
      try {
        await attempt(limit.signal);
        return undefined;
      } catch (error) {
        const cause = limit.signal.aborted
          ? `timed out after ${(timeoutMs / 1000).toFixed(2)} seconds`
          : httpCheck || app
            ? causeOf(error)
            : asGoSays(error, address);
        return `failed to make ${what}: ${cause}`;
      } finally {
        cancelTimer();
      }
    });
  const explain = async (): Promise<string | undefined> => {
    const hint = explainRefusal(await sandbox.listeners(), { host, port }, containerPort);
    // Only a connection shows whether a socket on `::` takes IPv4 too.
    return hint && (await isRefused(host, port, clock)) ? hint : undefined;
  };
  return { run, intervalMs: Number(intervalMs ?? 0) || DEFAULT_INTERVAL_MS, ...(app && { explain }) };
}

const GO_CAUSES: Record<string, string> = {
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'connection reset by peer',
  EHOSTUNREACH: 'no route to host',
  ENETUNREACH: 'network is unreachable',
};

/** Programs that are written for Diego match on its words. */
function asGoSays(error: unknown, address: string): string {
  return `dial tcp ${address}: connect: ${GO_CAUSES[codeOf(error) ?? ''] ?? causeOf(error)}`;
}

function tcpAttempt(host: string, port: number): Attempt {
  return (signal) =>
    new Promise((resolve, reject) => {
      const socket = connect({ host, port }, () => {
        resolve();
        socket.destroy();
      }).on('error', reject);
      onAbort(signal, () => socket.destroy(new Error('cancelled')));
    });
}

function isRefused(host: string, port: number, clock: Clock): Promise<boolean> {
  const limit = new AbortController();
  const attempt = tcpAttempt(host, port);
  return attempt(limit.signal)
    .then(
      () => false,
      (error: unknown) => codeOf(error) === 'ECONNREFUSED',
    )
    .finally(clock.after(DEFAULT_TIMEOUT_MS, () => limit.abort()));
}

function httpAttempt(url: string, clock: Clock, app: AppHosts | undefined): Attempt {
  return async (signal) => {
    const beganMs = clock.monotonicMs();
    const response = await (app ? askInstance(parseUrl(url), app, HEADERS, signal) : get(url, HEADERS, signal));
    // Read for a moment rather than reset, which many servers would log as an error.
    const cancelTimer = clock.after(DEFAULT_TIMEOUT_MS, () => response.destroy());
    response.on('close', cancelTimer).resume();
    if (app ? isPass(response) : response.statusCode === 200) return;
    throw new Error(`received status code ${response.statusCode} in ${Math.round(clock.monotonicMs() - beganMs)}ms`);
  };
}
