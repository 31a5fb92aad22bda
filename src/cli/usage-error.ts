/** The command line was wrong, so nothing was tried. The exit status is 2, where any other error gives 1. */
export class UsageError extends Error {}
