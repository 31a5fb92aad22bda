import { runCommand } from '../program.js';

void runCommand([[['cell'], () => import('../commands/daemons.js')]]);
