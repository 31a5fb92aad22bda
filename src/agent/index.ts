export type { Node, NodePatch, Taint } from '../api/nodes/node.js';
export { AgentError } from './agent-error.js';
export type { AgentBackend, BackendCall, NodeConfig } from './backend.js';
export { type AgentCallOptions, AgentClient, type AgentClientOptions } from './client.js';
export { addAgentService } from './grpc/agent-methods.js';
export { type AgentServer, type AgentServerOptions, listenForGoClients, serveAgent } from './server.js';
