// Faults in skep's own work.
import { deliveryFailures } from '../../alerts/outbox.js';
import { apps } from '../../apps/records.js';
import { setAside } from '../../work-queue.js';
import { tableCheck } from '../check.js';

export const setAsideCheck = tableCheck(setAside, (state, key, { controller, subject, cause, since }) => {
  const app = apps.get(state, subject)?.name;
  const fails = `skep's controller of ${controller} keeps failing`;
  return [
    {
      app,
      key,
      type: 'set-aside',
      severity: 'critical',
      message: app === undefined ? `${fails} on ${subject}` : `is stalled: ${fails} on it`,
      since,
      cause,
      remedy: "This is a fault in skep, which tries again every minute. Report it with the server's log.",
    },
  ];
});

export const deliveryCheck = tableCheck(deliveryFailures, (_state, _key, cause) => [
  {
    type: 'alerts-undelivered',
    severity: 'warning',
    message: 'Alerts cannot be delivered',
    cause,
    remedy: 'Check the setting alerts.webhook with `skep alerts test`. skep keeps the messages, and tries again.',
    alert: 'never',
  },
]);
