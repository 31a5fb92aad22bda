// A provisioner that waits for a file to appear, and says so while it does.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineProvisioner, field } from 'skep/plugin';

export const provisioner = defineProvisioner({
  schema: {
    path: field.string({ required: true }),
    seconds: field.number({ default: 60, validate: (seconds) => (seconds > 0 ? undefined : 'must be above 0') }),
  },
  async apply({ path, seconds }, { output, signal }) {
    await output(`waiting for ${path}`);
    const deadline = performance.now() + seconds * 1000;
    while (!existsSync(path)) {
      if (performance.now() > deadline) throw new Error(`${path} did not appear within ${seconds} s`);
      await sleep(50, undefined, { signal });
    }
    await output(`found ${path}`);
  },
});
