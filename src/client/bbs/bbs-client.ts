import { BbsError, errorFromMessage } from '../../model/errors.js';
import type { EventType } from '../../model/events.js';
import { decode, encode, type MessageInit } from '../../model/messages.js';
import type { ActualLRP, CellPresence, DesiredLRP, DesiredLRPSchedulingInfo, Task } from '../../model/schemas.js';
import { Failover } from '../failover.js';
import { authorizationOf, type Target } from '../target.js';
import { ACTUAL_LRPS, DESIRED_LRPS, TASKS } from './collections.js';
import { connectionError } from './errors.js';
import { type EventStream, eventStream } from './event-stream.js';
import { Connections, type Exchange, PROTOBUF } from './exchange.js';
import {
  type LrpEventType,
  type RequestOf,
  type ResponseOf,
  type RoutePath,
  ROUTES,
  type StreamPath,
  STREAMS,
  type TaskEventType,
} from './routes.js';
import { openStream } from './stream-response.js';
import { watch, type WatchEvent } from './watch.js';

export interface ClientOptions extends Target {
  /** The limit for each try of a call, and for opening a stream. By default 30 s. */
  timeoutMs?: number;
  /** How often each server is tried, where trying again is safe. By default 3. */
  attempts?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Comes back as the `trace_id` of the events that the call causes, on the routes that have one. */
  traceId?: string;
}

export interface StreamOptions {
  signal?: AbortSignal;
  /** Only this cell's instances. Events of desired LRPs and tasks are not filtered. */
  cellId?: string;
}

export interface WatchOptions {
  signal?: AbortSignal;
  domain?: string;
}

const NO_BODY = new Uint8Array();
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

function checkedUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url.href;
  throw new TypeError(`a server's URL starts with http:// or https://, unlike "${text}"`);
}

function found<Record>(record: Record | undefined): Record {
  if (!record) throw new BbsError('InvalidResponse', 'the server answered with neither a record nor an error');
  return record;
}

/** A client of the BBS API, for skep or Diego. A refusal is thrown as a `BbsError`. */
export class BbsClient {
  readonly #options: ClientOptions;
  readonly #servers: Failover;
  readonly #connections: Connections;

  constructor(options: ClientOptions) {
    const { urls, tls, attempts = 3 } = options;
    if (!(attempts >= 1)) throw new RangeError(`attempts must be at least 1, not ${attempts}`);
    if (!Array.isArray(urls) || urls.length === 0) throw new TypeError('urls must be a list of at least one server');
    this.#options = options;
    this.#servers = new Failover(urls.map(checkedUrl), attempts);
    this.#connections = new Connections(tls);
  }

  /** Drops the connections of calls. Idle ones do not keep a program alive, and streams are closed one by one. */
  close(): void {
    this.#connections.close();
  }

  /** Any route by its path, such as those that cells call and the older revisions. */
  async call<Path extends RoutePath>(
    path: Path,
    request: RequestOf<Path>,
    options: CallOptions = {},
  ): Promise<ResponseOf<Path>> {
    if (!Object.hasOwn(ROUTES, path)) throw new TypeError(`the BBS has no call ${path}`);
    const route = ROUTES[path as RoutePath];
    const exchange = this.#exchange('POST', route.request ? encode(route.request, request as never) : NO_BODY, options);
    const bytes = await this.#servers.call({
      repeatable: route.repeatable,
      signal: options.signal,
      send: (server) => this.#connections.send(server, path, exchange),
      failure: connectionError,
    });
    const response = decode(route.response, bytes);
    if ('error' in response && response.error) throw errorFromMessage(response.error);
    return response as ResponseOf<Path>;
  }

  /** Any event stream by its path. */
  events(path: StreamPath, options?: StreamOptions): EventStream {
    if (!Object.hasOwn(STREAMS, path)) throw new TypeError(`the BBS has no event stream ${path}`);
    return this.#subscribe(path, options);
  }

  /** Events of desired LRPs and their instances. */
  lrpEvents(options?: StreamOptions): EventStream<LrpEventType> {
    return this.#subscribe('/v1/events/lrp_instances.r1', options);
  }

  taskEvents(options?: Pick<StreamOptions, 'signal'>): EventStream<TaskEventType> {
    return this.#subscribe('/v1/events/tasks.r1', options);
  }

  /** The records that exist and then each change, across broken streams, until the loop is left or the signal aborts. */
  watchDesiredLrps({ domain, signal }: WatchOptions = {}): AsyncGenerator<WatchEvent<DesiredLRP>, void> {
    const list = (): Promise<DesiredLRP[]> => this.desiredLrps({ domain }, { signal });
    return watch(DESIRED_LRPS, { subscribe: () => this.lrpEvents({ signal }), list, domain, signal });
  }

  watchActualLrps({ domain, signal }: WatchOptions = {}): AsyncGenerator<WatchEvent<ActualLRP>, void> {
    const list = (): Promise<ActualLRP[]> => this.actualLrps({ domain }, { signal });
    return watch(ACTUAL_LRPS, { subscribe: () => this.lrpEvents({ signal }), list, domain, signal });
  }

  watchTasks({ domain, signal }: WatchOptions = {}): AsyncGenerator<WatchEvent<Task>, void> {
    const list = (): Promise<Task[]> => this.tasks({ domain }, { signal });
    return watch(TASKS, { subscribe: () => this.taskEvents({ signal }), list, domain, signal });
  }

  async ping(options?: CallOptions): Promise<boolean> {
    return (await this.call('/v1/ping', {}, options)).available;
  }

  async cells(options?: CallOptions): Promise<CellPresence[]> {
    return (await this.call('/v1/cells/list.r1', {}, options)).cells;
  }

  /** The domains that are fresh. */
  async domains(options?: CallOptions): Promise<string[]> {
    return (await this.call('/v1/domains/list', {}, options)).domains;
  }

  /** Marks a domain as fresh, which lets the server stop its unwanted instances. A TTL of 0 is for ever. */
  async upsertDomain(domain: string, ttlSeconds: number, options?: CallOptions): Promise<void> {
    await this.call('/v1/domains/upsert', { domain, ttl: ttlSeconds }, options);
  }

  async desiredLrps(filter: MessageInit<'DesiredLRPsRequest'> = {}, options?: CallOptions): Promise<DesiredLRP[]> {
    return (await this.call('/v1/desired_lrps/list.r3', filter, options)).desiredLrps;
  }

  async desiredLrp(processGuid: string, options?: CallOptions): Promise<DesiredLRP> {
    return found((await this.call('/v1/desired_lrps/get_by_process_guid.r3', { processGuid }, options)).desiredLrp);
  }

  async schedulingInfos(
    filter: MessageInit<'DesiredLRPsRequest'> = {},
    options?: CallOptions,
  ): Promise<DesiredLRPSchedulingInfo[]> {
    return (await this.call('/v1/desired_lrp_scheduling_infos/list', filter, options)).desiredLrpSchedulingInfos;
  }

  async schedulingInfo(processGuid: string, options?: CallOptions): Promise<DesiredLRPSchedulingInfo> {
    return found(
      (await this.call('/v1/desired_lrp_scheduling_infos/get_by_process_guid', { processGuid }, options))
        .desiredLrpSchedulingInfo,
    );
  }

  /** LRPs with only the fields that a router needs. Servers ignore the filter's domain here. */
  async routingInfos(filter: MessageInit<'DesiredLRPsRequest'> = {}, options?: CallOptions): Promise<DesiredLRP[]> {
    return (await this.call('/v1/desired_lrp_routing_infos/list', filter, options)).desiredLrps;
  }

  async desireLrp(desiredLrp: MessageInit<'DesiredLRP'>, options?: CallOptions): Promise<void> {
    await this.call('/v1/desired_lrp/desire.r2', { desiredLrp }, options);
  }

  async updateDesiredLrp(
    processGuid: string,
    update: MessageInit<'DesiredLRPUpdate'>,
    options?: CallOptions,
  ): Promise<void> {
    await this.call('/v1/desired_lrp/update', { processGuid, update }, options);
  }

  async removeDesiredLrp(processGuid: string, options?: CallOptions): Promise<void> {
    await this.call('/v1/desired_lrp/remove', { processGuid }, options);
  }

  async actualLrps(filter: MessageInit<'ActualLRPsRequest'> = {}, options?: CallOptions): Promise<ActualLRP[]> {
    return (await this.call('/v1/actual_lrps/list', filter, options)).actualLrps;
  }

  /** Stops an instance. If its index is still wanted, a new one takes its place. */
  async retireActualLrp(actualLrpKey: MessageInit<'ActualLRPKey'>, options?: CallOptions): Promise<void> {
    await this.call('/v1/actual_lrps/retire', { actualLrpKey }, options);
  }

  async tasks(filter: MessageInit<'TasksRequest'> = {}, options?: CallOptions): Promise<Task[]> {
    return (await this.call('/v1/tasks/list.r3', filter, options)).tasks;
  }

  async task(taskGuid: string, options?: CallOptions): Promise<Task> {
    return found((await this.call('/v1/tasks/get_by_task_guid.r3', { taskGuid }, options)).task);
  }

  async desireTask(request: MessageInit<'DesireTaskRequest'>, options?: CallOptions): Promise<void> {
    await this.call('/v1/tasks/desire.r2', request, options);
  }

  async cancelTask(taskGuid: string, options?: CallOptions): Promise<void> {
    await this.call('/v1/tasks/cancel', { taskGuid }, options);
  }

  /** Claims the result of a completed task. Only one caller succeeds, and then deletes the task. */
  async resolveTask(taskGuid: string, options?: CallOptions): Promise<void> {
    await this.call('/v1/tasks/resolving', { taskGuid }, options);
  }

  /** Deletes a task that is resolving. */
  async deleteTask(taskGuid: string, options?: CallOptions): Promise<void> {
    await this.call('/v1/tasks/delete', { taskGuid }, options);
  }

  #exchange(method: string, body: Uint8Array, { signal, timeoutMs, traceId }: CallOptions): Exchange {
    const headers: Record<string, string> = { ...authorizationOf(this.#options), 'content-type': PROTOBUF };
    if (traceId) headers['x-vcap-request-id'] = traceId;
    const limitMs = Math.min(timeoutMs ?? this.#options.timeoutMs ?? 30_000, LONGEST_TIMER_MS);
    return { method, headers, body, signal, timeoutMs: limitMs };
  }

  #subscribe<Type extends EventType>(path: StreamPath, options: StreamOptions = {}): EventStream<Type> {
    const body = encode('EventsByCellId', { cellId: options.cellId });
    return eventStream((signal) => {
      const exchange = this.#exchange(STREAMS[path], body, { signal });
      return this.#servers.call({
        repeatable: true,
        signal,
        send: ({ url }) => openStream(new URL(path, url), exchange, this.#options.tls),
        failure: connectionError,
      });
    }, options.signal);
  }
}
