import type { Sandbox } from '../runtime/runtime.js';

const MAX_RESULT_BYTES = 51_200;

export async function readResultFile(sandbox: Sandbox, path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (await sandbox.readFile(path)) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > MAX_RESULT_BYTES) throw new Error(`it is larger than ${MAX_RESULT_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
