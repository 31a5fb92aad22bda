const MAX_WAITING_BYTES = 16 * 1024 * 1024;

/** Sends a provisioner's lines one at a time, so that they arrive in order whether or not it waits for each. */
export function orderedOutput(send: (line: string) => Promise<unknown>): {
  output(line: string): Promise<void>;
  flushed(): Promise<void>;
} {
  let last = Promise.resolve();
  let waitingBytes = 0;
  let dropped = 0;

  function enqueue(line: string): Promise<void> {
    // The promises around a line weigh something too.
    const bytes = line.length + 128;
    const sent = (): void => void (waitingBytes -= bytes);
    waitingBytes += bytes;
    return (last = last.then(() => send(line)).then(sent, sent));
  }

  function reportDropped(): Promise<void> {
    if (dropped > 0) void enqueue(`(${dropped} lines were left out: they came faster than the host took them)`);
    dropped = 0;
    return last;
  }

  function output(line: string): Promise<void> {
    if (waitingBytes > MAX_WAITING_BYTES) {
      dropped++;
      return last;
    }
    void reportDropped();
    return enqueue(String(line));
  }

  return { output, flushed: reportDropped };
}
