const MAX_QUOTED_CHARACTERS = 100;

/** Input that breaks a rule of nodes or their configuration. The message names the cause. */
export class NodeRuleError extends Error {}

/** A caller's value for a message, which has to fit into a gRPC trailer. */
export function quoted(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > MAX_QUOTED_CHARACTERS
    ? `${text.slice(0, MAX_QUOTED_CHARACTERS).replace(/[\uD800-\uDBFF]$/, '')}…`
    : text;
}
