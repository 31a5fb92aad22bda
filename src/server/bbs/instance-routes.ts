import { ownerOf } from '../../core/apps/process-guids.js';
import { answering } from '../../core/decision.js';
import { type EventDraft, noting } from '../../core/notes.js';
import { NOT_FOUND } from '../../core/refusals.js';
import {
  evacuateClaimed,
  evacuateCrashed,
  evacuateRunning,
  evacuateStopped,
  removeEvacuating,
} from '../../core/lrps/evacuation.js';
import {
  claimInstance,
  crashInstance,
  failInstance,
  removeInstance,
  retireInstance,
  startInstance,
} from '../../core/lrps/instances.js';
import type { Running } from '../../core/lrps/transitions.js';
import type { ActualLRPKey, EvacuateRunningActualLRPRequest, StartActualLRPRequest } from '../../model/schemas.js';
import { BbsError } from '../../model/errors.js';
import type { Engine } from '../engine/engine.js';
import type { Route } from '../http/route.js';
import { decided, traceIdOf, YES } from './decide.js';
import { errorReply, rpc } from './rpc.js';

/** The routes without a suffix are older than internal routes and metric tags, and ignore them. */
const REVISIONS = ['.r1', ''] as const;

function runningIn(request: StartActualLRPRequest | EvacuateRunningActualLRPRequest, revision: '.r1' | ''): Running {
  return {
    netInfo: request.actualLrpNetInfo!,
    internalRoutes: revision ? request.actualLrpInternalRoutes : [],
    metricTags: revision ? request.metricTags : {},
    routable: request.routable ?? true,
    availabilityZone: request.availabilityZone,
  };
}

/** The instance stops only once its cell reports that, which no longer has a caller. */
function retirementOf({ processGuid, index }: ActualLRPKey): EventDraft {
  return { type: 'instance-retired', level: 'change', message: 'retired', ...ownerOf(processGuid), processGuid, index };
}

export function instanceRoutes(engine: Engine): Route[] {
  return [
    rpc('/v1/actual_lrps/claim', { request: 'ClaimActualLRPRequest' }, (request, call) =>
      decided(engine, call, (state, context) => claimInstance(state, request, request.actualLrpInstanceKey!, context)),
    ),
    ...REVISIONS.map((revision) =>
      rpc(`/v1/actual_lrps/start${revision}`, { request: 'StartActualLRPRequest' }, (request, call) =>
        decided(engine, call, (state, context) =>
          startInstance(
            state,
            request.actualLrpKey!,
            request.actualLrpInstanceKey!,
            runningIn(request, revision),
            context,
          ),
        ),
      ),
    ),
    rpc('/v1/actual_lrps/crash', { request: 'CrashActualLRPRequest' }, async (request, call) => {
      const [key, holder] = [request.actualLrpKey!, request.actualLrpInstanceKey!];
      const orphaned = await decided(engine, call, (state, context) => {
        const crash = crashInstance(state, key, holder, { reason: request.errorMessage }, context);
        const restarts =
          crash.ok &&
          crash.changes.some(
            (change) => change.kind === 'slot' && change.crash && change.after.ordinary?.state === 'UNCLAIMED',
          );
        return answering(restarts && !state.desired.has(key.processGuid), crash);
      });
      // Diego counts the crash, and only then misses the LRP that it would restart.
      return orphaned ? errorReply(NOT_FOUND.error) : '';
    }),
    rpc('/v1/actual_lrps/fail', { request: 'FailActualLRPRequest' }, ({ actualLrpKey, errorMessage }, call) =>
      decided(engine, call, (state, context) => failInstance(state, actualLrpKey!, errorMessage, context)),
    ),
    rpc('/v1/actual_lrps/remove', { request: 'RemoveActualLRPRequest' }, (request, call) =>
      decided(engine, call, (state) => removeInstance(state, request, request.actualLrpInstanceKey)),
    ),
    rpc('/v1/actual_lrps/retire', { request: 'RetireActualLRPRequest' }, ({ actualLrpKey }, call) =>
      decided(
        engine,
        call,
        (state, context) => noting(retirementOf(actualLrpKey!), retireInstance(state, actualLrpKey!, context)),
        traceIdOf(call),
      ),
    ),
  ];
}

export function evacuationRoutes(engine: Engine): Route[] {
  return [
    rpc('/v1/actual_lrps/remove_evacuating', { request: 'RemoveEvacuatingActualLRPRequest' }, (request, call) =>
      decided(engine, call, (state) => removeEvacuating(state, request.actualLrpKey!, request.actualLrpInstanceKey!)),
    ),
    // An invalid request is told to keep its container; one that no record knows is not.
    rpc(
      '/v1/actual_lrps/evacuate_claimed',
      { request: 'EvacuateClaimedActualLRPRequest', withRefusal: YES },
      (request, call) =>
        decided(engine, call, (state, context) =>
          evacuateClaimed(state, request.actualLrpKey!, request.actualLrpInstanceKey!, context),
        ).catch((error: unknown) => {
          if (error instanceof BbsError) return errorReply(error);
          throw error;
        }),
    ),
    rpc('/v1/actual_lrps/evacuate_crashed', { request: 'EvacuateCrashedActualLRPRequest' }, (request, call) =>
      decided(engine, call, (state, context) =>
        evacuateCrashed(state, request.actualLrpKey!, request.actualLrpInstanceKey!, request.errorMessage, context),
      ),
    ),
    rpc('/v1/actual_lrps/evacuate_stopped', { request: 'EvacuateStoppedActualLRPRequest' }, (request, call) =>
      decided(engine, call, (state) => evacuateStopped(state, request.actualLrpKey!, request.actualLrpInstanceKey!)),
    ),
    ...REVISIONS.map((revision) =>
      rpc(
        `/v1/actual_lrps/evacuate_running${revision}`,
        { request: 'EvacuateRunningActualLRPRequest', withRefusal: YES },
        (request, call) => {
          const { actualLrpKey: key, actualLrpInstanceKey: holder, ttl } = request;
          const evacuation = { key: key!, holder: holder!, running: runningIn(request, revision), ttl };
          return decided(engine, call, (state, context) => evacuateRunning(state, evacuation, context));
        },
      ),
    ),
  ];
}
