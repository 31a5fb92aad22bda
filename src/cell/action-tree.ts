import type { Message } from '../model/messages.js';

type Action = Message<'Action'>;

/** Where a step stands in its tree. */
export interface Place {
  /** The same in every run of the cell, such as `action.0.2`. */
  path: string;
  /** The nearest `log_source`. */
  source: string;
}

export interface Node {
  action: Action | undefined;
  /** With the source that it inherits, not yet its own. */
  place: Place;
}

export function withSource(place: Place, { logSource }: { logSource: string }): Place {
  return { ...place, source: logSource || place.source };
}

/** A `serial` ignores its own source, and `emit_progress` keeps its own for its messages. */
export function childrenOf({ action, place }: Node): Node[] {
  if (!action || action.downloadAction || action.uploadAction || action.runAction) return [];
  const { timeoutAction, emitProgressAction, tryAction, parallelAction, serialAction, codependentAction } = action;
  const parent =
    timeoutAction ?? emitProgressAction ?? tryAction ?? parallelAction ?? serialAction ?? codependentAction;
  if (!parent) return [];
  const { source } = parent === serialAction || parent === emitProgressAction ? place : withSource(place, parent);
  const children = 'actions' in parent ? parent.actions : [parent.action];
  return children.map((child, index) => ({ action: child, place: { path: `${place.path}.${index}`, source } }));
}

/** The node and all below it. */
export function nodesOf(node: Node): Node[] {
  return [node, ...childrenOf(node).flatMap(nodesOf)];
}

export function usersIn(action: Action | undefined): string[] {
  return nodesOf({ action, place: { path: '', source: '' } }).flatMap(
    ({ action }) => (action?.downloadAction ?? action?.uploadAction ?? action?.runAction)?.user ?? [],
  );
}
