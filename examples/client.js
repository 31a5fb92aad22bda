// Runs a task and prints its result: node examples/client.js DATA_DIR/admin.json
import { randomUUID } from 'node:crypto';
import { userInfo } from 'node:os';
import { BbsClient, readCredentials } from 'skep/client';
import { preloadedRootFs, run, Task_State } from 'skep/model';

const client = new BbsClient(readCredentials(process.argv[2]));
const taskGuid = randomUUID();

await client.desireTask({
  taskGuid,
  domain: 'examples',
  taskDefinition: {
    rootFs: preloadedRootFs('host'),
    action: run({ path: 'sh', args: ['-c', 'printf hello > result'], user: userInfo().username }),
    resultFile: 'result',
  },
});

// A watch begins with what exists, so it sees the task even if that has ended already.
for await (const { record: task } of client.watchTasks({ domain: 'examples' })) {
  if (task?.taskGuid !== taskGuid || task.state !== Task_State.Completed) continue;
  console.log(task.failed ? `failed: ${task.failureReason}` : `result: ${task.result}`);
  break;
}

await client.resolveTask(taskGuid);
await client.deleteTask(taskGuid);
