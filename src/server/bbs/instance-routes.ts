import { answering } from '../../core/decision.js';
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
import type { EvacuateRunningActualLRPRequest, StartActualLRPRequest } from '../../model/schemas.js';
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

export function instanceRoutes(engine: Engine): Route[] {
  return [
    rpc('/v1/actual_lrps/claim', { request: 'ClaimActualLRPRequest' }, (request) =>
      decided(engine, (state, context) => claimInstance(state, request, request.actualLrpInstanceKey!, context)),
    ),
    ...REVISIONS.map((revision) =>
      rpc(`/v1/actual_lrps/start${revision}`, { request: 'StartActualLRPRequest' }, (request) =>
        decided(engine, (state, context) =>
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
    rpc('/v1/actual_lrps/crash', { request: 'CrashActualLRPRequest' }, async (request) => {
      const [key, holder] = [request.actualLrpKey!, request.actualLrpInstanceKey!];
      const orphaned = await decided(engine, (state, context) => {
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
    rpc('/v1/actual_lrps/fail', { request: 'FailActualLRPRequest' }, ({ actualLrpKey, errorMessage }) =>
      decided(engine, (state, context) => failInstance(state, actualLrpKey!, errorMessage, context)),
    ),
    rpc('/v1/actual_lrps/remove', { request: 'RemoveActualLRPRequest' }, (request) =>
      decided(engine, (state) => removeInstance(state, request, request.actualLrpInstanceKey)),
    ),
    rpc('/v1/actual_lrps/retire', { request: 'RetireActualLRPRequest' }, ({ actualLrpKey }, call) =>
      decided(engine, (state, context) => retireInstance(state, actualLrpKey!, context), traceIdOf(call)),
    ),
  ];
}

export function evacuationRoutes(engine: Engine): Route[] {
  return [
    rpc('/v1/actual_lrps/remove_evacuating', { request: 'RemoveEvacuatingActualLRPRequest' }, (request) =>
      decided(engine, (state) => removeEvacuating(state, request.actualLrpKey!, request.actualLrpInstanceKey!)),
    ),
    // An invalid request is told to keep its container; one that no record knows is not.
    rpc(
      '/v1/actual_lrps/evacuate_claimed',
      { request: 'EvacuateClaimedActualLRPRequest', withRefusal: YES },
      (request) =>
        decided(engine, (state, context) =>
          evacuateClaimed(state, request.actualLrpKey!, request.actualLrpInstanceKey!, context),
        ).catch((error: unknown) => {
          if (error instanceof BbsError) return errorReply(error);
          throw error;
        }),
    ),
    rpc('/v1/actual_lrps/evacuate_crashed', { request: 'EvacuateCrashedActualLRPRequest' }, (request) =>
      decided(engine, (state, context) =>
        evacuateCrashed(state, request.actualLrpKey!, request.actualLrpInstanceKey!, request.errorMessage, context),
      ),
    ),
    rpc('/v1/actual_lrps/evacuate_stopped', { request: 'EvacuateStoppedActualLRPRequest' }, (request) =>
      decided(engine, (state) => evacuateStopped(state, request.actualLrpKey!, request.actualLrpInstanceKey!)),
    ),
    ...REVISIONS.map((revision) =>
      rpc(
        `/v1/actual_lrps/evacuate_running${revision}`,
        { request: 'EvacuateRunningActualLRPRequest', withRefusal: YES },
        (request) => {
          const { actualLrpKey: key, actualLrpInstanceKey: holder, ttl } = request;
          const evacuation = { key: key!, holder: holder!, running: runningIn(request, revision), ttl };
          return decided(engine, (state, context) => evacuateRunning(state, evacuation, context));
        },
      ),
    ),
  ];
}
