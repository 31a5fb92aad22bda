/** Whether `promise` settles in time. */
export async function within(limitMs: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  // After a stall of our own, what has arrived meanwhile is read before the time counts as up.
  const late = new Promise<boolean>(
    (resolveLate) => (timer = setTimeout(() => setImmediate(resolveLate, false), limitMs)),
  );
  const settled = (): boolean => true;
  try {
    return await Promise.race([promise.then(settled, settled), late]);
  } finally {
    clearTimeout(timer);
  }
}
