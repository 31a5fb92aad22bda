import type { Applied } from '../api/apps/apps.js';
import type { LogLine } from '../api/apps/logs.js';
import type { ApiClient } from '../client/api-client.js';
import type { Target } from '../client/target.js';

/** The `source` folders of a manifest, packed. */
export interface Sources {
  /** The hash of each archive, by the `source` that names it. */
  readonly hashes: Record<string, string>;
  /** The text of each `env_file`. */
  readonly envFiles: Record<string, string>;
  /** The values of the manifest's `secrets`. */
  readonly secrets?: Record<string, string>;
  upload(client: ApiClient): Promise<void>;
}

/** What the plugins share with the command, so that both find a server, pack code and judge a deploy alike. */
export interface Tools {
  resolveTarget(options: { server?: string; credentials?: string }): Target;
  /** Throws with every fault of the manifest. */
  packSources(options: {
    manifest: string;
    folder: string;
    app?: string;
    environment?: string;
    vars?: Record<string, string>;
  }): Promise<Sources>;
  /** Throws with the cause if the deploy fails. */
  awaitDeploy(client: ApiClient, applied: Applied): Promise<void>;
  /** Of an app and its resources. Throws if one of those cannot be deleted. */
  awaitRemoval(client: ApiClient, app: string): Promise<void>;
  /** A stream from a server that has been reached, opened again whenever it breaks. */
  reconnecting<Line>(open: () => AsyncIterable<Line>, signal: AbortSignal): AsyncIterable<Line>;
  /** Each call goes on where the last one ended. */
  runOutput(
    client: ApiClient,
    id: string,
  ): (options: { follow: boolean; signal: AbortSignal }) => AsyncIterable<LogLine>;
}
