import type { Clock } from '../../../platform/clock.js';
import type { Logger } from '../../../platform/logger.js';
import type { DataFolder } from '../../data-folder.js';
import type { View } from '../../network/view.js';
import type { HostPorts } from '../host-ports.js';
import type { Tools } from './tools.js';

/** What an operator can choose about containers. */
export interface ContainerSettings {
  runc?: string;
  busybox?: string;
  buildah?: string;
  allowPrivileged?: boolean;
  diegoLimits?: boolean;
  /** For images that name none, in place of Docker Hub. */
  defaultRegistry?: string;
  /** Docker's `config.json`, or its folder. It has credentials for work that brings none. */
  dockerConfig?: string;
  /** A CIDR block, from which containers get their addresses. */
  containerSubnet?: string;
  /** WireGuard's, for UDP. */
  networkPort?: number;
  imageCacheMb?: number;
  /** A folder of certificates for `trusted_system_certificates_path`. */
  trustedCerts?: string;
}

export interface OciOptions extends ContainerSettings {
  dataFolder: Pick<DataFolder, 'path' | 'folderId' | 'privateFolder'>;
  /** Or why the machine cannot run containers. */
  tools: Tools | string;
  /** From a name to a folder. */
  stacks: Record<string, string>;
  address: string;
  runAs?: string;
  systemdScope?: string;
  ports: HostPorts;
  /** Of the private network. */
  view?: View;
  clock: Clock;
  logger: Logger;
}

/**
 * The ids of the machine that those of an unprivileged container stand for. No convention hands these to anyone else.
 * Layers and volumes are stored under them.
 */
export const ID_RANGE = { first: 0x7000_0000, count: 2 ** 24 };

/** The stack that a rootfs names, if it names one. */
export function stackOf(rootFs: string): string | undefined {
  return /^preloaded(?:\+layer)?:([^?#]*)/i.exec(rootFs)?.[1];
}
