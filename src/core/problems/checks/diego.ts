// What keeps Diego's cells from getting work.
import { diegoServices } from '../../reps/reps.js';
import { type Finding, tableCheck } from '../check.js';

export const auctioneerCheck = tableCheck(diegoServices, (_state, _key, { auctioneerFault }): Finding[] => {
  if (auctioneerFault === undefined) return [];
  return [
    {
      type: 'auctioneer-unreachable',
      severity: 'critical',
      message: "Diego's auctioneer takes no work",
      cause: auctioneerFault,
      remedy: "Check that an auctioneer runs at the server's --auctioneer-url, and that each trusts the other's CA.",
      alert: 'if-it-lasts',
    },
  ];
});
