import type { MakeController } from '../controller.js';
import { accept, type Decision } from '../decision.js';
import { diegoService, diegoServices } from '../reps/reps.js';
import type { State } from '../state/state.js';
import { AuctionController } from './auctions.js';
import { RepCallController } from './rep-calls.js';

/** They must step before placement, which learns from the first of them that there is an auctioneer. */
export function diegoControllers(hasAuctioneer: boolean): MakeController[] {
  const announce: MakeController = () => ({
    notice() {},
    step: (state) =>
      diegoService(state) ? undefined : accept([diegoServices.put(state, 'server', { hasAuctioneer })]),
  });
  const auctions: MakeController[] = hasAuctioneer ? [(state) => new AuctionController(state)] : [];
  return [announce, (state) => new RepCallController(state), ...auctions];
}

export function noteAuctioneer(state: State, auctioneerFault: string | undefined): Decision {
  const service = diegoService(state);
  if (!service || service.auctioneerFault === auctioneerFault) return accept();
  return accept([diegoServices.put(state, 'server', { ...service, auctioneerFault })]);
}
