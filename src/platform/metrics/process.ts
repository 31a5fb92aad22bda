import { counter, Durations, gauge, histogram } from './exposition.js';

const PROBE_INTERVAL_MS = 50;

let loopDelays: Durations | undefined;

/** A histogram that is never reset, so that any number of Prometheus servers may scrape it. */
function probeEventLoop(): Durations {
  const delays = new Durations();
  let lastMs = performance.now();
  setInterval(() => {
    const nowMs = performance.now();
    delays.addMs(Math.max(0, nowMs - lastMs - PROBE_INTERVAL_MS));
    lastMs = nowMs;
  }, PROBE_INTERVAL_MS).unref();
  return delays;
}

/** The event loop is probed from the first scrape on, so that a process that nobody watches can sleep. */
export function processMetrics(): string[] {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  return [
    histogram('event_loop_delay_seconds', 'How late a timer ran.', (loopDelays ??= probeEventLoop())),
    counter('process_cpu_seconds_total', 'User and system CPU time.', (user + system) / 1e6),
    gauge('process_resident_memory_bytes', 'Resident memory.', rss),
    gauge('process_heap_used_bytes', 'JavaScript heap in use.', heapUsed),
    gauge('process_start_time_seconds', 'When the process started, since 1970.', performance.timeOrigin / 1000),
  ];
}
