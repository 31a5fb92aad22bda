import { runCommand } from '../program.js';

void runCommand([[['router'], () => import('../commands/router.js')]]);
