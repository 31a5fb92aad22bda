import { type Command, InvalidArgumentError } from 'commander';
import { daemonCommand, listenFlag, parseAddress, parseDuration, pluginDirFlag, toggle } from '../daemons/flags.js';
import type { ServerFlags } from '../daemons/server.js';
import { addStorageFlags } from '../daemons/storage-flags.js';
import { parseLifetime } from '../identity/lifetime.js';
import { flag, withCommas } from '../options.js';

function parseAdvertised(text: string): string[] {
  return text.split(',').map((item) => {
    const url = URL.parse(item.trim());
    if (url?.protocol === 'https:' && url.href === `${url.origin}/`) return url.origin;
    throw new InvalidArgumentError('Write a URL such as https://skep.example.com:8889, or several with commas.');
  });
}

function parseAuctioneerUrl(text: string): string {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new InvalidArgumentError('Write a URL such as https://auctioneer.service.cf.internal:9016.');
}

export function register(program: Command): void {
  addStorageFlags(daemonCommand(program, 'server', "run a server, which keeps the cluster's state and places its work"))
    .addOption(listenFlag())
    .addOption(
      withCommas(
        flag(
          '--advertise <url>',
          'the URL at which other machines reach the server; with standbys, all their URLs with commas',
        ),
      ).argParser(parseAdvertised),
    )
    .addOption(
      flag(
        '--certificate-lifetime <duration>',
        'the lifetime of the certificates of servers, cells, routers and admin.json (default: 90d)',
      ).argParser(parseLifetime),
    )
    .addOption(flag('--ca-file <file>', 'treat any client with a certificate from this CA as an admin'))
    .addOption(flag('--cert-file <file>', "the certificate that the server shows to clients other than skep's own"))
    .addOption(flag('--key-file <file>', 'the private key of --cert-file'))
    .addOption(
      flag(
        '--lost-after <duration>',
        'count a cell as lost when it has been silent for this long (default: 10s)',
      ).argParser(parseDuration),
    )
    .addOption(pluginDirFlag())
    .addOption(
      flag('--locket-listen <host:port>', "serve Locket on this address, so that Diego's cells can join").argParser(
        parseAddress,
      ),
    )
    .addOption(
      flag(
        '--bbs-listen <host:port>',
        "a second API address for Diego's programs, which only the active server opens",
      ).argParser(parseAddress),
    )
    .addOption(
      flag(
        '--auctioneer-url <url>',
        "the URL of Diego's auctioneer, which places raw LRPs and tasks on Diego's cells",
      ).argParser(parseAuctioneerUrl),
    )
    .addOption(toggle('--no-placement', 'do not place work, so that an outside scheduler can'))
    .addOption(toggle('--no-convergence', 'run convergence only when a client calls a converge route'))
    .action(async (flags: ServerFlags) => (await import('../daemons/server.js')).runServer(flags));
}
