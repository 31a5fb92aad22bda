import { randomUUID } from 'node:crypto';
import type { Diagnostic, Outcome } from '../diagnostics.js';
import type { ValueType } from '../values/schema.js';
import { hasUnknown, type Values } from '../values/value.js';
import type { Call, Calls } from './call.js';
import type { AnyEphemeralResource, LeaseContext } from './definitions.js';
import { objectTypeOf } from './field-schema.js';
import type { Fields } from './fields.js';
import { fillUnknown, markComputed } from './planning.js';

export interface Lease {
  values: Values | null;
  /** What the host renews and closes it by. Empty if nothing was opened. */
  key: string;
  renewAt?: Date;
}

/** Opening, renewing and closing one type of ephemeral resource. */
export class EphemeralSession {
  readonly type: ValueType;
  readonly fields: Fields;
  /** Kept here, because Terraform closes with the private data of the opening, whatever a renewal returned. */
  private readonly opened = new Map<string, Values>();

  constructor(
    readonly definition: AnyEphemeralResource,
    private readonly calls: Calls,
  ) {
    this.fields = definition.schema;
    this.type = objectTypeOf(this.fields);
  }

  open(input: unknown): Promise<Outcome<Lease>> {
    const call = this.calls.start();
    const lease: Lease = { values: null, key: '' };
    const work = async (): Promise<Lease> => {
      const planned = markComputed(this.fields, call.config(this.fields, input), false);
      if (hasUnknown(input) || this.calls.isWaitingForSettings()) {
        // OpenTofu refuses unknown values here, and does not say where they come from.
        call.context.warn("not opened: it or the provider's settings depend on something that is yet to be applied");
        return { ...lease, values: planned };
      }
      const returned = await this.definition.open(call.values.give(this.fields, planned), this.contextFor(call, lease));
      const values = fillUnknown(this.type, planned, call.values.take(this.fields, returned, planned)) as Values;
      const key = randomUUID();
      this.opened.set(key, values);
      return { ...lease, values, key };
    };
    return call.run(work, () => lease);
  }

  renew(key: string): Promise<Outcome<Lease>> {
    const call = this.calls.start();
    const lease: Lease = { values: null, key };
    const work = async (): Promise<Lease> => {
      const values = this.opened.get(key);
      if (!values) return lease;
      const returned = await this.definition.renew?.(
        call.values.give(this.fields, values),
        this.contextFor(call, lease),
      );
      Object.assign(values, call.values.take(this.fields, returned, values));
      return lease;
    };
    return call.run(work, () => lease);
  }

  async close(key: string): Promise<Diagnostic[]> {
    const call = this.calls.start();
    const work = async (): Promise<void> => {
      const values = this.opened.get(key);
      this.opened.delete(key);
      if (values) await this.definition.close?.(call.values.give(this.fields, values), this.calls.contextFor(call));
    };
    return (await call.run(work, () => {})).diagnostics;
  }

  private contextFor(call: Call, lease: Lease): LeaseContext<unknown> {
    const renewAt = (time: Date): void => {
      if (!(time instanceof Date) || Number.isNaN(time.getTime())) throw new Error('renewAt needs a valid Date');
      if (!this.definition.renew) throw new Error('renewAt needs the ephemeral resource to have a renew function');
      lease.renewAt = time;
    };
    return this.calls.contextFor(call, { renewAt });
  }
}
