// What a server forks to host plugins. The script is built from server/resources/host/main.ts.
import { join } from 'node:path';
import { runCompiled } from './code-cache.js';

runCompiled(join(import.meta.dirname, 'plugin-host.cjs'));
