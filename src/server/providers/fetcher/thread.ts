// Carries out one order, and is then ended by the server.
import { parentPort, workerData } from 'node:worker_threads';
import { causeOf } from '../../../platform/errors.js';
import { type Answer, FetchError, type Order } from '../order.js';
import { fetchPackage } from './fetch.js';

const order = workerData as Order;
const answer = await fetchPackage(order).catch((error: unknown): Answer =>
  error instanceof FetchError && error.key
    ? { failure: error.message, key: error.key }
    : { failure: `cannot fetch ${order.source}: ${causeOf(error)}` },
);
parentPort!.postMessage(answer);
