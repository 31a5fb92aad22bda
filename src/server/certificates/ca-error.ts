/** Its message is in the CA's words, and its type is ACME's, such as `dns`. */
export class CaError extends Error {
  constructor(
    readonly type: string,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}
