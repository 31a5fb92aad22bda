import { runCommand } from '../program.js';

void runCommand([[['server'], () => import('../commands/server.js')]]);
