import { randomUUID } from 'node:crypto';
import * as api from '../../api/problems.js';
import { testMessage } from '../../core/alerts/messages.js';
import { noteDelivery, outbox } from '../../core/alerts/outbox.js';
import { apps } from '../../core/apps/records.js';
import { noSuchApp } from '../../core/apps/refusals.js';
import { accept, answering, refuse } from '../../core/decision.js';
import { listProblems } from '../../core/problems/list.js';
import { settingOf } from '../../core/settings/settings.js';
import { isoTime } from '../../core/time.js';
import { onlySeen } from '../../core/viewer.js';
import { post } from '../../platform/webhook.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import { permitFilter } from '../identity/permit.js';
import type { ServerParts } from '../parts.js';
import { recentProblems } from './recent.js';

const NO_WEBHOOK = refuse('ResourceConflict', 'alerts have nowhere to go. Run: skep settings set alerts.webhook URL');

export function problemRoutes({ engine, clock }: ServerParts): Route[] {
  const recent = recentProblems({ engine, clock });
  return [
    serve(api.listEndedProblems, (_, { identity }) => engine.read(() => ({ problems: onlySeen(identity, recent()) }))),
    serve(api.listProblems, async (query, { identity: viewer }) => {
      await permitFilter(engine, viewer, query.app);
      return valueOf(
        await engine.read((state) =>
          query.app === undefined || apps.get(state, query.app)
            ? answering(listProblems(state, { ...query, viewer }), accept())
            : noSuchApp(state, query.app),
        ),
      );
    }),
    serve(api.testAlerts, async (_, { signal }) => {
      const webhook = (await engine.read((state) => settingOf(state, 'alerts.webhook'))) ?? valueOf<string>(NO_WEBHOOK);
      const failure = await post(webhook, JSON.stringify(testMessage(randomUUID(), isoTime(clock.nowNs()))), signal);
      if (!failure) engine.submit((state) => (outbox.all(state).size === 0 ? noteDelivery(state, {}) : accept()));
      return { origin: new URL(webhook).origin, failure: failure?.cause };
    }),
  ];
}
