import { type Applied, getApp } from '../api/apps/apps.js';
import { untilAborted } from '../platform/abort.js';
import type { Connection } from './connection.js';

/** Terraform may set an app's secrets beside the app itself, and the deploy that each begins takes over from the last. */
const MAX_SUCCESSORS = 100;

/** Throws with the cause if the deploy fails. */
export async function awaitRollout(
  { api, tools }: Connection,
  applied: Applied,
  { signal, anySuccessor }: { signal: AbortSignal; anySuccessor?: boolean },
): Promise<void> {
  for (let { revision } = applied, followed = 0; ; followed++) {
    try {
      return await untilAborted(tools.awaitDeploy(api, { ...applied, revision }), signal);
    } catch (error) {
      if (signal.aborted) throw new Error('stopped waiting; the server goes on with the deploy', { cause: error });
      if (followed === MAX_SUCCESSORS) throw error;
      const { revisions } = await api.call(getApp, { app: applied.app, instances: 0 }).catch(() => ({ revisions: [] }));
      const [own, next] = revisions.filter(({ number }) => number >= revision);
      const wasOvertaken = own?.state === 'superseded' || own?.state === 'replaced';
      if (!wasOvertaken || !next || !(anySuccessor || next.cause?.startsWith('the secret '))) throw error;
      revision = next.number;
    }
  }
}
