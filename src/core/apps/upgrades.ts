// Rows as earlier releases stored them, turned into today's form as they are loaded.

/** In version 1 of the store, flags stood for the phase. */
interface FlaggedDeploy {
  readonly phase?: undefined;
  readonly preparing?: true;
  readonly restarts?: readonly string[];
  readonly repeats?: true;
  readonly skipsJobs?: true;
  readonly done: unknown;
  readonly runs: unknown;
}

export function upgradeApp(app: { readonly deploy?: FlaggedDeploy | { readonly phase: string } }): unknown {
  if (!app.deploy || app.deploy.phase !== undefined) return app;
  const { preparing, restarts = [], repeats, skipsJobs, done, runs, ...unknown } = app.deploy;
  const jobs = skipsJobs ? 'skip' : repeats ? 'if-changed' : 'run';
  const deploy = preparing ? { phase: 'preparing', restarts, jobs } : { phase: 'rolling', jobs, done, runs };
  return { ...app, deploy: { ...unknown, ...deploy } };
}
