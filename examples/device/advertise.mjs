// Tells a cell or a Kubernetes node about its GPUs: node advertise.mjs AGENT_SOCKET [COUNT]
import { readdirSync } from 'node:fs';
import { AgentClient } from 'skep/agent';

const [socketPath, given] = process.argv.slice(2);
if (!socketPath) {
  console.error('usage: node advertise.mjs AGENT_SOCKET [COUNT]');
  process.exit(2);
}

const count = given ?? readdirSync('/dev').filter((name) => /^nvidia\d+$/.test(name)).length;
const agent = new AgentClient(socketPath);
try {
  await agent.updateNodeCapacity({ 'example.com/gpu': count });
  await agent.setLabels({ 'example.com/has-gpu': String(Number(count) > 0) });
  const { metadata, status } = await agent.getNode();
  console.log(`${metadata.name} has ${status.capacity['example.com/gpu']} example.com/gpu`);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
