import { runCommand } from '../program.js';

void runCommand([[['dev'], () => import('../commands/daemons.js')]]);
