// A cell as a process of its own, for tests that kill it or run it as another user. Its argument is JSON.
import { startCell } from '../../src/cell/cell.js';
import { systemClock } from '../../src/platform/clock.js';
import { createLogger } from '../../src/platform/logger.js';

const { url, ...options } = JSON.parse(process.argv[2]);
const fixed = { labels: {}, tags: [], stacks: { host: 'host' }, clock: systemClock, logger: createLogger() };
const cell = await startCell({ ...fixed, target: () => ({ urls: [url] }), ...options });
await cell.ready;
console.log('ready');
