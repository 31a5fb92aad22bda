// The keys that say when something is to happen.
import { checkCron } from './cron-line.js';
import { isTimezone } from './cron.js';
import { quote } from './faults.js';
import { matching, scalar } from './fields.js';

export const cron = matching('a cron line such as "30 2 * * *"', /\S/).transform((written, context) => {
  const line = written.split(/\s+/).join(' ');
  const fault = checkCron(line);
  if (fault) context.addIssue(`${quote(line)} is not a cron line: ${fault}`);
  return line;
});

export const timezone = scalar('a time zone such as Europe/Berlin', (name) => (isTimezone(name) ? name : undefined));
