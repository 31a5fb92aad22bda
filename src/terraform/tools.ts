import type { LogLine } from '../api/apps/logs.js';
import type { ApiClient } from '../client/api-client.js';
import type { Target } from '../client/target.js';

/** What the plugins share with the command, so that both find a server, pack code and judge a deploy alike. */
export interface Tools {
  resolveTarget(options: { server?: string; credentials?: string }): Target;
  /** A stream from a server that has been reached, opened again whenever it breaks. */
  reconnecting<Line>(open: () => AsyncIterable<Line>, signal: AbortSignal): AsyncIterable<Line>;
  /** Each call goes on where the last one ended. */
  runOutput(
    client: ApiClient,
    id: string,
  ): (options: { follow: boolean; signal: AbortSignal }) => AsyncIterable<LogLine>;
}
