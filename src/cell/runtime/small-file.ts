import type { Sandbox } from './runtime.js';

const MAX_BYTES = 51_200;

/** The text of a file in a sandbox, such as a task's result. The workload decides its size, so that is bounded. */
export async function readSmallFile(sandbox: Sandbox, path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (await sandbox.readFile(path)) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
