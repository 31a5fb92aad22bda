import { standardError, type StandardErrorName } from '../model/errors.js';
import { refuse, type Refused } from './decision.js';

function inDiegosWords(name: StandardErrorName): Refused {
  const { type, message } = standardError(name);
  return refuse(type, message);
}

export const NOT_FOUND = inDiegosWords('ResourceNotFound');
export const ALREADY_EXISTS = inDiegosWords('ResourceExists');
export const BAD_REQUEST = inDiegosWords('InvalidRequest');
export const CANNOT_CLAIM = inDiegosWords('ActualLRPCannotBeClaimed');
export const CANNOT_START = inDiegosWords('ActualLRPCannotBeStarted');
export const CANNOT_CRASH = inDiegosWords('ActualLRPCannotBeCrashed');
export const CANNOT_FAIL = inDiegosWords('ActualLRPCannotBeFailed');
