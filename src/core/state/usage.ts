import type { Reservation } from './needs.js';

function count(counts: Map<string, number>, name: string, amount: number): void {
  const total = (counts.get(name) ?? 0) + amount;
  if (total === 0) counts.delete(name);
  else counts.set(name, total);
}

/** The sum of some containers' reservations. */
export class Usage {
  containers = 0;
  memoryMb = 0;
  diskMb = 0;
  resources: Map<string, number> | undefined;
  volumes: Map<string, number> | undefined;

  add({ memoryMb, diskMb, resources, volumes }: Reservation, sign: 1 | -1): void {
    this.containers += sign;
    this.memoryMb += sign * memoryMb;
    this.diskMb += sign * diskMb;
    if (resources)
      for (const [name, amount] of Object.entries(resources))
        count((this.resources ??= new Map()), name, sign * amount);
    if (volumes) for (const id of volumes) count((this.volumes ??= new Map()), id, sign);
  }

  copy(): Usage {
    const copy = new Usage();
    [copy.containers, copy.memoryMb, copy.diskMb] = [this.containers, this.memoryMb, this.diskMb];
    copy.resources = this.resources && new Map(this.resources);
    copy.volumes = this.volumes && new Map(this.volumes);
    return copy;
  }
}
