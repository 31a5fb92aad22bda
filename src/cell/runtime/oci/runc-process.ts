import { peek } from '../../../platform/files.js';
import type { Exit, OutputSink } from '../runtime.js';
import { ShimmedProcess } from '../shim/shimmed-process.js';
import { faultIn } from './boot.js';
import type { Cgroup } from './cgroups.js';

/** The pid that runc wrote, unless that has since become the pid of something outside the container. */
export function pidInside(files: string, cgroup: Cgroup): number | undefined {
  const pid = Number(peek(`${files}~pid`));
  return pid > 0 && cgroup.holds(pid) ? pid : undefined;
}

/** A process whose shim's child is `runc exec`, which ends with its status. Signals go straight to the process. */
export class RuncProcess extends ShimmedProcess {
  constructor(
    private readonly cgroup: Cgroup,
    files: string,
    output: OutputSink,
    launch?: () => void,
  ) {
    super(files, output, launch);
  }

  protected override hasStarted(): boolean {
    return peek(`${this.files}~pid`) !== '';
  }

  protected override whyNotStarted(): string {
    const memory = this.cgroup.hadOomKill() ? ' (out of memory)' : '';
    return (faultIn(`${this.files}~log`) ?? super.whyNotStarted()) + memory;
  }

  protected override leader(): number | undefined {
    return pidInside(this.files, this.cgroup);
  }

  protected override explain(exit: Exit): Exit {
    return { ...exit, outOfMemory: this.cgroup.hadOomKill() };
  }
}
