import { createHash, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import * as apps from '../api/apps/apps.js';
import { type LogLine, type LogQuery, readLogs } from '../api/apps/logs.js';
import * as runs from '../api/apps/runs.js';
import * as secrets from '../api/apps/secrets.js';
import type { AppStatus } from '../api/apps/status.js';
import { findArtifact, uploadArtifact } from '../api/artifacts.js';
import { listProblems, type Problem } from '../api/problems.js';
import { ApiClient, UnreachableError } from './api-client.js';
import type { Target } from './target.js';

export interface RequestOptions {
  signal?: AbortSignal;
}

export interface ApplyRequest extends apps.ManifestInput {
  /** Looks each image's tag up again. */
  pull?: boolean;
}

export interface RunRequest {
  app?: string;
  /** A job, or the service whose code and environment `command` gets. */
  name?: string;
  command?: string[];
  /** Give one to be able to repeat the call, which then starts nothing more. */
  id?: string;
}

/** A deploy did not go live. `status` is absent if the app was removed meanwhile. */
export class DeployError extends Error {
  override name = 'DeployError';

  constructor(
    message: string,
    readonly status?: AppStatus,
  ) {
    super(message);
  }
}

/** Apps, secrets, runs, logs and problems. A refusal is an `ApiError`, and no answer an `UnreachableError`. */
export class SkepClient {
  readonly #api: ApiClient;

  constructor(target: Target) {
    this.#api = new ApiClient(target);
  }

  async apps(options?: RequestOptions): Promise<AppStatus[]> {
    return (await this.#api.call(apps.listApps, {}, options)).apps;
  }

  app(app: string, options?: RequestOptions): Promise<AppStatus> {
    return this.#api.call(apps.getApp, { app }, options);
  }

  /** The app as it is now and after each change, until it is removed. */
  watchApp(app: string, options?: RequestOptions): AsyncIterable<AppStatus> {
    return this.#api.lines(apps.watchApp, { app }, options);
  }

  /** Stores a tar archive, and gives the hash that stands for it under `sources`. */
  async uploadSource(archive: Uint8Array, options?: RequestOptions): Promise<string> {
    const sha256 = createHash('sha256').update(archive).digest('hex');
    if ((await this.#api.call(findArtifact, { sha256 }, options)).stored) return sha256;
    const body = (): Readable => Readable.from([archive]);
    await this.#api.call(uploadArtifact, { sha256, bytes: archive.length }, { signal: options?.signal, body });
    return sha256;
  }

  plan(request: ApplyRequest, options?: RequestOptions): Promise<apps.Plan> {
    return this.#api.call(apps.planApp, request, options);
  }

  /** Resolves once the deploy has begun. */
  apply(request: ApplyRequest, options?: RequestOptions): Promise<apps.Applied> {
    return this.#api.call(apps.applyApp, request, options);
  }

  /** Resolves once the revision has gone live. */
  async waitForDeploy(
    { app, revision }: { app: string; revision: number },
    options?: RequestOptions,
  ): Promise<AppStatus> {
    for await (const status of this.watchApp(app, options)) {
      const {
        state = 'no longer kept',
        reason,
        crash,
      } = status.revisions.find(({ number }) => number === revision) ?? {};
      if (state === 'live' || state === 'replaced') return status;
      if (state === 'deploying') continue;
      const cause = reason ?? (crash && `${crash.service} crashed: ${crash.reason}`);
      const outcome = state === 'failed' ? state : `is ${state}`;
      throw new DeployError(`revision ${revision} of ${app} ${outcome}${cause ? `: ${cause}` : ''}`, status);
    }
    throw new DeployError(`${app} was removed`);
  }

  async scale(app: string, service: string, instances: number, options?: RequestOptions): Promise<void> {
    await this.#api.call(apps.scaleService, { app, service, instances }, options);
  }

  restart(app: string, { service, ...options }: { service?: string } & RequestOptions = {}): Promise<apps.Applied> {
    return this.#api.call(apps.restartApp, { app, service }, options);
  }

  rollBack(
    app: string,
    { signal, ...how }: { revision?: number; currentSecrets?: boolean } & RequestOptions = {},
  ): Promise<apps.Applied> {
    return this.#api.call(apps.rollBackApp, { ...how, app }, { signal });
  }

  async remove(
    app: string,
    { deleteResources, ...options }: { deleteResources?: boolean } & RequestOptions = {},
  ): Promise<void> {
    await this.#api.call(apps.removeApp, { app, deleteResources }, options);
  }

  /** Without their values, which the server never gives back. */
  async secrets(app: string, options?: RequestOptions): Promise<secrets.SecretInfo[]> {
    return (await this.#api.call(secrets.getSecrets, { app }, options)).secrets;
  }

  /** Sets all or none, and begins one deploy of whatever uses them. */
  setSecrets(app: string, values: Record<string, string>, options?: RequestOptions): Promise<secrets.SecretsImported> {
    return this.#api.call(secrets.importSecrets, { app, values }, options);
  }

  async removeSecret(app: string, name: string, options?: RequestOptions): Promise<void> {
    await this.#api.call(secrets.deleteSecret, { app, name }, options);
  }

  startRun({ id = randomUUID(), ...request }: RunRequest, options?: RequestOptions): Promise<runs.Run> {
    return this.#api.call(runs.startRun, { ...request, id }, options);
  }

  /** Resolves to the run as it ended, well or not. After retries, that is the last attempt. */
  async waitForRun(id: string, options?: RequestOptions): Promise<runs.Run> {
    for await (const run of this.#api.lines(runs.watchRun, { id }, options)) {
      if (run.endedAt) return run.retriedAs ? this.waitForRun(run.retriedAs, options) : run;
    }
    throw new UnreachableError(`the server stopped telling of the run ${id} before it ended`);
  }

  /** The newest first. */
  async runs(
    app: string,
    { signal, ...query }: { name?: string; limit?: number } & RequestOptions = {},
  ): Promise<runs.Run[]> {
    return (await this.#api.call(runs.listRuns, { ...query, app }, { signal })).runs;
  }

  async cancelRun(id: string, options?: RequestOptions): Promise<void> {
    await this.#api.call(runs.cancelRun, { id }, options);
  }

  logs(query: Omit<LogQuery, 'attached'>, options?: RequestOptions): AsyncIterable<LogLine> {
    return this.#api.lines(readLogs, query, options);
  }

  /** The worst first. */
  async problems({ app, ...options }: { app?: string } & RequestOptions = {}): Promise<Problem[]> {
    return (await this.#api.call(listProblems, { app }, options)).problems;
  }
}
