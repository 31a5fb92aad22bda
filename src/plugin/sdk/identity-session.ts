import type { Outcome } from '../diagnostics.js';
import { convert } from '../values/convert.js';
import type { ValueType } from '../values/schema.js';
import { child, mapValues, type Values } from '../values/value.js';
import type { Calls } from './call.js';
import type { IdentityDefinition } from './definitions.js';
import { objectTypeOf } from './field-schema.js';
import type { Fields } from './fields.js';
import { takeStored } from './handler-values.js';
import { changedNames } from './planning.js';

/** The identity of one resource type. It follows from the state, so no handler has to keep it up to date. */
export class IdentitySession {
  readonly type: ValueType;
  readonly version: number;

  constructor(
    private readonly name: string,
    readonly definition: IdentityDefinition<Fields, Fields, unknown>,
    private readonly attributes: Fields,
    private readonly calls: Calls,
  ) {
    this.type = objectTypeOf(definition.schema);
    this.version = definition.version ?? 0;
  }

  upgrade(stored: Record<string, unknown>, version: number): Promise<Outcome<Values | null>> {
    const work = async (): Promise<Values> => {
      if (version > this.version) {
        throw new Error(
          `this ${this.name} was stored by a newer provider (version ${version} of its identity, not ${this.version}): upgrade the provider`,
        );
      }
      if (version === this.version || !this.definition.upgrade) return convert(this.type, stored, 'state') as Values;
      return takeStored(this.definition.schema, await this.definition.upgrade(stored, version));
    };
    return this.calls.start().run<Values | null>(work, () => null);
  }

  /** The identity of the object in `state`, which until now had the identity `prior`. */
  of(state: Values, prior: Values | null): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const { schema, mutable } = this.definition;
    const work = async (): Promise<Values | null> => {
      if (this.calls.isWaitingForSettings()) return prior;
      const given = call.values.give<never>(this.attributes, state);
      const found = this.definition.of ? await this.definition.of(given, this.calls.contextFor(call)) : given;
      const taken = call.values.take(schema, found, prior ?? {});
      const identity = mapValues(schema, (_, name) => child(taken, name));
      if (Object.values(identity).every((part) => part === null))
        throw new Error(`${this.name}: the provider gave no identity for the object`);
      const changed = changedNames(schema, prior ?? {}, identity).filter((name) => child(prior, name) !== null);
      if (changed.length === 0 || mutable) return identity;
      throw new Error(
        `${this.name}: the object's identity changed from ${JSON.stringify(prior)} to ${JSON.stringify(identity)}, and the provider does not declare it mutable`,
      );
    };
    return call.run(work, () => prior);
  }
}
