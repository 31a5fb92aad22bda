// Whether this machine reaches a container over the private network. A cell here adds a route for each peer that answers.
import type { Endpoint } from '../../api/routing/link.js';
import { kernelRoutes } from '../../platform/routes.js';

const FRESH_MS = 1000;

/** From the first three parts of each block to the name of its link. */
let links: Map<string, string> | undefined;

const blockOf = (address: string): string => address.slice(0, address.lastIndexOf('.'));

function readLinks(): Map<string, string> {
  // By a timer, so that the answer cannot change between the reading of a host and that of its port.
  setTimeout(() => (links = undefined), FRESH_MS).unref();
  try {
    const routes = kernelRoutes().filter(({ link, bits }) => bits === 24 && link.startsWith('skep'));
    return new Map(routes.map(({ destination, link }) => [blockOf(destination), link]));
  } catch {
    return new Map();
  }
}

export function isLinkedTo({ network }: Endpoint): boolean {
  return (
    network !== undefined && ((links ??= readLinks()).get(blockOf(network.address))?.startsWith(network.link) ?? false)
  );
}
