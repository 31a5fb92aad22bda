// What keeps Diego's cells from getting work.
import { allReps, diegoService, diegoServices, isRepChange } from '../../reps/reps.js';
import { type Finding, type MakeCheck, tableCheck } from '../check.js';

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

export const locketCheck: MakeCheck = () => ({
  subjects: ['server'],
  notice(change, _state, review) {
    if (diegoServices.owns(change) || isRepChange(change)) review('server');
  },
  find(state) {
    if (diegoService(state) || allReps(state).next().done) return [];
    return [
      {
        type: 'locket-off',
        severity: 'critical',
        message: "Diego's cells cannot reach Locket",
        cause: 'The active server was started without --locket-listen. It leaves their work as it is.',
        remedy: 'Give every server that flag. If the cells are gone for good, run `skep cells remove` for each.',
      },
    ];
  },
});
