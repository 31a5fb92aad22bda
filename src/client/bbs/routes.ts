import type { EventType } from '../../model/events.js';
import type { Message, MessageInit, MessageName } from '../../model/messages.js';

interface Route<Request, Response> {
  request: Request;
  response: Response;
  /** Sending it twice does no more than sending it once. */
  repeatable: boolean;
}

function once<Request extends MessageName | undefined, Response extends MessageName>(
  request: Request,
  response: Response,
): Route<Request, Response> {
  return { request, response, repeatable: false };
}

const repeatable: typeof once = (request, response) => ({ request, response, repeatable: true });

/** The calls of today's API. All are POST. */
export const ROUTES = {
  '/v1/ping': repeatable(undefined, 'PingResponse'),
  '/v1/domains/list': repeatable(undefined, 'DomainsResponse'),
  '/v1/domains/upsert': repeatable('UpsertDomainRequest', 'UpsertDomainResponse'),
  '/v1/actual_lrps/list': repeatable('ActualLRPsRequest', 'ActualLRPsResponse'),
  '/v1/actual_lrps/list_by_process_guids': repeatable(
    'ActualLRPsByProcessGuidsRequest',
    'ActualLRPsByProcessGuidsResponse',
  ),
  '/v1/actual_lrp_groups/list': repeatable('ActualLRPGroupsRequest', 'ActualLRPGroupsResponse'),
  '/v1/actual_lrp_groups/list_by_process_guid': repeatable(
    'ActualLRPGroupsByProcessGuidRequest',
    'ActualLRPGroupsResponse',
  ),
  '/v1/actual_lrp_groups/get_by_process_guid_and_index': repeatable(
    'ActualLRPGroupByProcessGuidAndIndexRequest',
    'ActualLRPGroupResponse',
  ),
  '/v1/actual_lrps/claim': once('ClaimActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/start.r1': once('StartActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/start': once('StartActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/crash': once('CrashActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/fail': once('FailActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/remove': once('RemoveActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/retire': once('RetireActualLRPRequest', 'ActualLRPLifecycleResponse'),
  '/v1/actual_lrps/remove_evacuating': once('RemoveEvacuatingActualLRPRequest', 'RemoveEvacuatingActualLRPResponse'),
  '/v1/actual_lrps/evacuate_claimed': once('EvacuateClaimedActualLRPRequest', 'EvacuationResponse'),
  '/v1/actual_lrps/evacuate_crashed': once('EvacuateCrashedActualLRPRequest', 'EvacuationResponse'),
  '/v1/actual_lrps/evacuate_stopped': once('EvacuateStoppedActualLRPRequest', 'EvacuationResponse'),
  '/v1/actual_lrps/evacuate_running.r1': once('EvacuateRunningActualLRPRequest', 'EvacuationResponse'),
  '/v1/actual_lrps/evacuate_running': once('EvacuateRunningActualLRPRequest', 'EvacuationResponse'),
  '/v1/desired_lrp_scheduling_infos/list': repeatable('DesiredLRPsRequest', 'DesiredLRPSchedulingInfosResponse'),
  '/v1/desired_lrp_scheduling_infos/get_by_process_guid': repeatable(
    'DesiredLRPByProcessGuidRequest',
    'DesiredLRPSchedulingInfoByProcessGuidResponse',
  ),
  '/v1/desired_lrp_routing_infos/list': repeatable('DesiredLRPsRequest', 'DesiredLRPsResponse'),
  '/v1/desired_lrps/list.r3': repeatable('DesiredLRPsRequest', 'DesiredLRPsResponse'),
  '/v1/desired_lrps/get_by_process_guid.r3': repeatable('DesiredLRPByProcessGuidRequest', 'DesiredLRPResponse'),
  '/v1/desired_lrps/list.r2': repeatable('DesiredLRPsRequest', 'DesiredLRPsResponse'),
  '/v1/desired_lrps/get_by_process_guid.r2': repeatable('DesiredLRPByProcessGuidRequest', 'DesiredLRPResponse'),
  '/v1/desired_lrp/desire.r2': once('DesireLRPRequest', 'DesiredLRPLifecycleResponse'),
  '/v1/desired_lrp/update': once('UpdateDesiredLRPRequest', 'DesiredLRPLifecycleResponse'),
  '/v1/desired_lrp/remove': once('RemoveDesiredLRPRequest', 'DesiredLRPLifecycleResponse'),
  '/v1/tasks/list.r3': repeatable('TasksRequest', 'TasksResponse'),
  '/v1/tasks/get_by_task_guid.r3': repeatable('TaskByGuidRequest', 'TaskResponse'),
  '/v1/tasks/list.r2': repeatable('TasksRequest', 'TasksResponse'),
  '/v1/tasks/get_by_task_guid.r2': repeatable('TaskByGuidRequest', 'TaskResponse'),
  '/v1/tasks/desire.r2': once('DesireTaskRequest', 'TaskLifecycleResponse'),
  '/v1/tasks/start': once('StartTaskRequest', 'StartTaskResponse'),
  '/v1/tasks/cancel': once('TaskGuidRequest', 'TaskLifecycleResponse'),
  '/v1/tasks/fail': once('FailTaskRequest', 'TaskLifecycleResponse'),
  '/v1/tasks/reject': once('RejectTaskRequest', 'TaskLifecycleResponse'),
  '/v1/tasks/complete': once('CompleteTaskRequest', 'TaskLifecycleResponse'),
  '/v1/tasks/resolving': once('TaskGuidRequest', 'TaskLifecycleResponse'),
  '/v1/tasks/delete': once('TaskGuidRequest', 'TaskLifecycleResponse'),
  '/v1/cells/list.r1': repeatable(undefined, 'CellsResponse'),
};

export type RoutePath = keyof typeof ROUTES;
type RequestName<Path extends RoutePath> = (typeof ROUTES)[Path]['request'];
export type RequestOf<Path extends RoutePath> =
  RequestName<Path> extends MessageName ? MessageInit<RequestName<Path>> : Record<string, never>;
export type ResponseOf<Path extends RoutePath> = Message<(typeof ROUTES)[Path]['response']>;

/** The event streams of today's API, and their methods. */
export const STREAMS = {
  '/v1/events.r1': 'GET',
  '/v1/events/tasks.r1': 'POST',
  '/v1/events/lrp_instances.r1': 'POST',
  '/v1/events': 'GET',
  '/v1/events/tasks': 'POST',
  '/v1/events/lrp_instances': 'POST',
} as const;

export type StreamPath = keyof typeof STREAMS;

type Named<Prefix extends string> = Extract<EventType, `${Prefix}_${'created' | 'changed' | 'removed'}`>;
export type TaskEventType = Named<'task'>;
export type LrpEventType = Named<'desired_lrp' | 'actual_lrp_instance'> | 'actual_lrp_crashed';
