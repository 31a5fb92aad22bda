/** A call that failed. */
export class AgentError extends Error {
  override readonly name = 'AgentError';

  constructor(
    /**
     * `refused`: the agent answered, and the message is its cause. `unsupported`: it lacks that call.
     * `unreachable`: no answer came, so a change may or may not have been made.
     */
    readonly kind: 'refused' | 'unsupported' | 'unreachable',
    message: string,
  ) {
    super(message);
  }
}
