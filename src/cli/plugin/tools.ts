import type { Tools } from '../../terraform/tools.js';
import { LogReader } from '../apps/log-reader.js';
import { reconnecting } from '../apps/reconnect.js';
import { resolveTarget } from '../target.js';

export const tools: Tools = {
  resolveTarget,
  reconnecting: (open, signal) => reconnecting(open, { reached: true, signal }),
  runOutput(client, id) {
    const reader = new LogReader(client, { run: id });
    return (options) => reader.read({ ...options, reached: true });
  },
};
