import { desireLrp, removeLrp, updateLrp } from '../../core/lrps/desired.js';
import type { Bytes } from '../../core/state/bytes.js';
import type { DesiredRecord } from '../../core/state/records.js';
import type { State } from '../../core/state/state.js';
import { schedulingInfoOf } from '../../model/desired-lrps.js';
import { BbsError, standardError } from '../../model/errors.js';
import type { DesiredLRP, DesiredLRPsRequest } from '../../model/schemas.js';
import { validate } from '../../model/validate.js';
import { desiredLrpFrom2016 } from '../../model/versions/timeouts.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { decided, traceIdOf } from './decide.js';
import { listOf, rpc } from './rpc.js';
import { desiredBytes, routingInfoBytes, schedulingInfoBytes, type View } from './views.js';
import { field } from './wire.js';

/** One of the forms in which a route returns an LRP. */
interface Form {
  readonly shows: 'DesiredLRP' | 'DesiredLRPSchedulingInfo';
  readonly convert: (record: DesiredRecord) => Bytes;
}

type Filter = Partial<Pick<DesiredLRPsRequest, 'domain' | 'processGuids' | 'appGuids'>>;

const REVISIONS: [suffix: string, view: View][] = [
  ['.r3', 'r3'],
  ['.r2', 'r2'],
  ['.r1', '2016-v1'],
  ['', '2016-v0'],
];

const inView = (view: View): Form => ({ shows: 'DesiredLRP', convert: (record) => desiredBytes(record, view) });
const schedulingInfo: Form = { shows: 'DesiredLRPSchedulingInfo', convert: schedulingInfoBytes };
const routingInfo: Form = { shows: 'DesiredLRP', convert: routingInfoBytes };

function matching(state: State, { domain, processGuids = [], appGuids = [] }: Filter): DesiredRecord[] {
  const records =
    processGuids.length > 0
      ? [...new Set(processGuids)].flatMap((guid) => state.desired.get(guid) ?? [])
      : [...state.desired.values()];
  const prefixes = new Set(appGuids);
  const prefixLengths = [...new Set(appGuids.map(({ length }) => length))];
  const isOfApp = (guid: string): boolean => prefixLengths.some((length) => prefixes.has(guid.slice(0, length)));
  return records.filter(
    (record) => (!domain || record.domain === domain) && (prefixes.size === 0 || isOfApp(record.processGuid)),
  );
}

/** In 2016 these faults passed the request's check, and were found when the record's parts were stored. */
function refuseInvalidRecord(lrp: DesiredLRP): void {
  const fault =
    validate('DesiredLRPSchedulingInfo', schedulingInfoOf(lrp), { era: '2016' }) ??
    lrp.environmentVariables
      .map((variable) => validate('EnvironmentVariable', variable, { era: '2016' }))
      .find(Boolean);
  if (fault) throw new BbsError('InvalidRecord', fault.message);
}

export function desiredRoutes(engine: Engine): Route[] {
  const list = (
    path: string,
    { shows, convert }: Form,
    honoured: (filter: Filter) => Filter = (filter) => filter,
  ): Route =>
    rpc(path, { request: 'DesiredLRPsRequest', shows }, async (filter) =>
      listOf(await engine.read((state) => matching(state, honoured(filter))), convert),
    );

  const get = (path: string, { shows, convert }: Form): Route =>
    rpc(path, { request: 'DesiredLRPByProcessGuidRequest', shows }, async ({ processGuid }) => {
      const record = await engine.read((state) => state.desired.get(processGuid));
      if (!record) throw standardError('ResourceNotFound');
      return field(2, convert(record));
    });

  return [
    ...REVISIONS.flatMap(([suffix, view]) => [
      list(`/v1/desired_lrps/list${suffix}`, inView(view)),
      get(`/v1/desired_lrps/get_by_process_guid${suffix}`, inView(view)),
    ]),
    list('/v1/desired_lrp_scheduling_infos/list', schedulingInfo, ({ domain, processGuids }) => ({
      domain,
      processGuids,
    })),
    get('/v1/desired_lrp_scheduling_infos/get_by_process_guid', schedulingInfo),
    list('/v1/desired_lrp_routing_infos/list', routingInfo, ({ processGuids }) => ({ processGuids })),

    rpc('/v1/desired_lrp/desire.r2', { request: 'DesireLRPRequest' }, ({ desiredLrp }, call) => {
      const lrp = { ...desiredLrp!, deprecatedStartTimeoutS: 0 };
      return decided(engine, call, (state, context) => desireLrp(state, lrp, context), traceIdOf(call));
    }),
    rpc('/v1/desired_lrp/desire', { request: 'DesireLRPRequest', era: '2016' }, ({ desiredLrp }, call) => {
      refuseInvalidRecord(desiredLrp!);
      const lrp = desiredLrpFrom2016(desiredLrp!);
      return decided(engine, call, (state, context) => desireLrp(state, lrp, context), traceIdOf(call));
    }),
    rpc('/v1/desired_lrp/update', { request: 'UpdateDesiredLRPRequest' }, ({ processGuid, update }, call) =>
      decided(engine, call, (state, context) => updateLrp(state, processGuid, update!, context), traceIdOf(call)),
    ),
    rpc('/v1/desired_lrp/remove', { request: 'RemoveDesiredLRPRequest' }, ({ processGuid }, call) =>
      decided(engine, call, (state, context) => removeLrp(state, processGuid, context), traceIdOf(call)),
    ),
  ];
}
