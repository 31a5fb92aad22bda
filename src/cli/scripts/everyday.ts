// Built as one CommonJS file, which Node loads much faster than the dozens of modules that a command shares with others.
import { EVERYDAY_GROUPS } from '../everyday-groups.js';
import { runCommand } from '../program.js';

void runCommand(EVERYDAY_GROUPS);
