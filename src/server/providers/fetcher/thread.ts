// Carries out one order, and is then ended by the server.
import { parentPort, workerData } from 'node:worker_threads';
import { causeOf } from '../../../platform/errors.js';
import { type Answer, FetchError, type Order } from '../order.js';
import { fetchPackage } from './fetch.js';

/** A failure may quote a registry, and is stored with the deploy. */
const MAX_FAILURE_CHARACTERS = 2000;

const order = workerData as Order;
const answer = await fetchPackage(order).catch((error: unknown): Answer => {
  const key = error instanceof FetchError ? error.key : undefined;
  const failure = key ? causeOf(error) : `cannot fetch ${order.source}: ${causeOf(error)}`;
  return { failure: failure.slice(0, MAX_FAILURE_CHARACTERS), key };
});
parentPort!.postMessage(answer);
