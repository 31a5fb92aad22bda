import { IncomingMessage } from 'node:http';

/**
 * A request class that switches protocols only where `isTaken` says so. Node hands every request that offers an upgrade
 * to the `upgrade` listener, body unread, and before 24.9 this flag is the only way to decline. Java's HTTP client and
 * `curl --http2` make such an offer with each ordinary request.
 */
export function requestsUpgradingIf(isTaken: (request: IncomingMessage) => boolean): typeof IncomingMessage {
  return class extends IncomingMessage {
    declare offersUpgrade: boolean;

    get upgrade(): boolean {
      return this.offersUpgrade && isTaken(this);
    }

    set upgrade(offered: boolean) {
      this.offersUpgrade = offered;
    }
  };
}
