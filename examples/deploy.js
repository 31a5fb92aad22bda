// Deploys an app, runs its job and prints the output: node examples/deploy.js CREDENTIALS
import { readCredentials, SkepClient } from 'skep/client';

const skep = new SkepClient(readCredentials(process.argv[2]));
const manifest = JSON.stringify({ app: 'greeter', jobs: { greet: { command: 'echo hello' } } });

await skep.waitForDeploy(await skep.apply({ manifest }));
const started = await skep.startRun({ app: 'greeter', name: 'greet' });
const run = await skep.waitForRun(started.id);
for await (const line of skep.logs({ run: run.id })) {
  if (line.kind === 'output' && line.stream === 'stdout') process.stdout.write(Buffer.from(line.data, 'base64'));
}
console.log(run.state);
await skep.remove('greeter');
