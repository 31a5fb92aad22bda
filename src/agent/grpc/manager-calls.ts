import type { ConfigData } from '../../api/nodes/config.js';
import { Config } from '../generated/config_pb.js';
import { type CallLimits, callOn } from './call.js';

/** Resolves to the manager's objection, which is empty if it has none. */
export async function setConfig(
  socketPath: string,
  nodeName: string,
  config: ConfigData,
  limits: CallLimits,
): Promise<string> {
  return (await callOn(socketPath, Config.method.setConfig, { nodeName, config }, limits)).error;
}

export async function setAdjustment(
  socketPath: string,
  nodeName: string,
  adjustment: string,
  limits: CallLimits,
): Promise<Record<string, string>> {
  return { ...(await callOn(socketPath, Config.method.setAdjustment, { nodeName, adjustment }, limits)).errors };
}
