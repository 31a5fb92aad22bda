import type { Diagnostic } from '../diagnostics.js';
import type { Protocol } from '../handshake.js';
import type { Schema } from '../values/schema.js';
import { Call } from './call.js';
import type { ProvisionContext, Provisioner } from './definitions.js';
import { blockSchema } from './field-schema.js';

/** One use of a provisioner, the same under protocols 4 and 5. */
export class ProvisionerSession {
  readonly schema: Schema;
  private readonly stopper = new AbortController();

  constructor(
    readonly definition: Provisioner,
    private readonly protocol: Protocol,
  ) {
    this.schema = { ...blockSchema(definition.schema), version: 0 };
  }

  validate(input: unknown): Promise<Diagnostic[]> {
    return new Call(this.stopper.signal, this.protocol).validate(this.definition, input);
  }

  async apply(input: unknown, extra: Pick<ProvisionContext, 'connection' | 'output'>): Promise<Diagnostic[]> {
    const call = new Call(this.stopper.signal, this.protocol);
    const { schema } = this.definition;
    const work = async (): Promise<void> => {
      await this.definition.apply(call.values.give(schema, call.config(schema, input)), { ...call.context, ...extra });
    };
    return (await call.run(work, () => {})).diagnostics;
  }

  stop(): void {
    this.stopper.abort(new Error('stopped at the request of the host'));
  }
}
