import { type Command, InvalidArgumentError } from 'commander';
import { daemonCommand, listenFlag, parseAddress, parseDuration, pluginDirFlag, toggle } from '../daemons/flags.js';
import type { ServerFlags } from '../daemons/server.js';
import { addStorageFlags } from '../daemons/storage-flags.js';
import { parseLifetime } from '../identity/lifetime.js';
import { flag } from '../options.js';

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
  addStorageFlags(daemonCommand(program, 'server', 'run the control plane'))
    .addOption(listenFlag())
    .addOption(
      flag('--advertise <url>', 'where other machines reach it; with standbys, all their URLs').argParser(
        parseAdvertised,
      ),
    )
    .addOption(
      flag('--certificate-lifetime <duration>', 'of the certificates that renew themselves (default: 90d)').argParser(
        parseLifetime,
      ),
    )
    .addOption(flag('--ca-file <file>', 'a client certificate from this CA is an admin'))
    .addOption(flag('--cert-file <file>', "the certificate shown to clients other than skep's own"))
    .addOption(flag('--key-file <file>', "that certificate's key"))
    .addOption(
      flag('--lost-after <duration>', 'the silence after which a cell is lost (default: 10s)').argParser(parseDuration),
    )
    .addOption(pluginDirFlag())
    .addOption(
      flag('--locket-listen <host:port>', "serve Locket there, so that Diego's cells can join").argParser(parseAddress),
    )
    .addOption(
      flag('--bbs-listen <host:port>', "a second address for Diego's programs, which a standby keeps closed").argParser(
        parseAddress,
      ),
    )
    .addOption(
      flag('--auctioneer-url <url>', "Diego's auctioneer, which places raw work on Diego's cells").argParser(
        parseAuctioneerUrl,
      ),
    )
    .addOption(toggle('--no-placement', 'leave placing work to an outside scheduler'))
    .addOption(toggle('--no-convergence', 'converge only when a converge route is called'))
    .action(async (flags: ServerFlags) => (await import('../daemons/server.js')).runServer(flags));
}
