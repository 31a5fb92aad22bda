import { runCommand } from '../program.js';

void runCommand([[['plugin'], () => import('../commands/plugin.js')]]);
