import { AgentClient } from '../../agent/client.js';

const TIMEOUT_MS = 3000;

export async function probeAgent(socketPath: string, query: string): Promise<void> {
  const fault = await new AgentClient(socketPath, { timeoutMs: TIMEOUT_MS }).healthCheck(query);
  if (fault) throw new Error(`the agent is not healthy: ${fault}`);
  process.stdout.write('healthy\n');
}
