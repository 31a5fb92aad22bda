import { refuse } from './decision.js';

export const NOT_FOUND = refuse('ResourceNotFound', 'the requested resource could not be found');
export const ALREADY_EXISTS = refuse('ResourceExists', 'the requested resource already exists');
export const BAD_REQUEST = refuse('InvalidRequest', 'the request received is invalid');
