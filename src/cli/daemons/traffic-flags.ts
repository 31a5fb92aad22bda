// The flags that `skep router` and `skep dev` share.
import { isIP } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';
import type { TrafficOptions } from '../../router/router.js';
import { flag } from '../options.js';
import { parseDuration } from './flags.js';

export interface TrafficFlags {
  trustedProxies?: string[];
  idleTimeout?: number;
  accessLog?: string | true;
}

function parseBlocks(text: string, earlier: string[] = []): string[] {
  const blocks = text.split(/[\s,]+/).filter((block) => block !== '');
  for (const block of blocks) {
    const [, address = '', bits = 0] = /^([^/%]*)(?:\/(\d{1,3}))?$/.exec(block) ?? [];
    if (isIP(address) === 0 || Number(bits) > (isIP(address) === 4 ? 32 : 128))
      throw new InvalidArgumentError(`"${block}" is not an address or a block of them, such as 10.0.0.0/24.`);
  }
  return [...earlier, ...blocks];
}

export function addTrafficFlags(command: Command): Command {
  return command
    .addOption(
      flag(
        '--trusted-proxies <cidr...>',
        'trust the forwarding and PROXY headers of load balancers at these addresses',
      ).argParser(parseBlocks),
    )
    .addOption(
      flag(
        '--idle-timeout <duration>',
        "close a client's connection when it has been idle for this long (default: 2m)",
      ).argParser(parseDuration),
    )
    .addOption(
      flag(
        '--access-log [file]',
        'write a JSON line for each request to this file, or to stdout if you name no file',
      ).preset('-'),
    );
}

export function trafficOptionsOf({ trustedProxies, idleTimeout, accessLog }: TrafficFlags): TrafficOptions {
  // In a variable, these words are meant as a switch rather than as the name of a file.
  const path = /^(1|true|yes|on)$/i.test(String(accessLog)) ? '-' : (accessLog as string | undefined);
  return {
    trustedProxies,
    accessLog: /^(|0|false|no|off)$/i.test(path ?? '') ? undefined : path,
    limits: idleTimeout === undefined ? {} : { keepAliveMs: idleTimeout },
  };
}
