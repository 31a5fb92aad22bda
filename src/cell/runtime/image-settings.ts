// What an image says about how it is to be checked and stopped.

export interface ImageHealthCheck {
  command: string[];
  intervalMs: number;
  timeoutMs: number;
  /** Failures do not count for this long after the start. */
  startPeriodMs: number;
  failures: number;
}

export interface ImageSettings {
  /** As the image has it: a name, with or without `SIG`, or a number. */
  stopSignal?: string;
  healthCheck?: ImageHealthCheck;
}
