import { OCCASIONAL_GROUPS } from '../occasional-groups.js';
import { runCommand } from '../program.js';

void runCommand(OCCASIONAL_GROUPS);
