import type { Outcome } from '../diagnostics.js';
import type { Schema, ValueType } from '../values/schema.js';
import type { Values } from '../values/value.js';
import type { Calls } from './call.js';
import type { AnyDataSource } from './definitions.js';
import { blockSchema, objectTypeOf } from './field-schema.js';
import type { Fields } from './fields.js';
import { fillUnknown, markComputed } from './planning.js';
import { ID_FIELD } from './resource-session.js';

/** Reading one type of data source, in the two steps that protocol 4 takes. */
export class DataSourceSession {
  readonly schema: Schema;
  readonly type: ValueType;
  readonly fields: Fields;

  constructor(
    private readonly name: string,
    readonly definition: AnyDataSource,
    private readonly calls: Calls,
  ) {
    this.fields = { id: ID_FIELD, ...definition.schema };
    this.schema = { ...blockSchema(this.fields), version: 0 };
    this.type = objectTypeOf(this.fields);
  }

  plan(input: unknown): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values> => markComputed(this.fields, call.config(this.fields, input), false);
    return call.run<Values | null>(work, () => null);
  }

  read(planned: Values): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values> => {
      const found = await this.definition.read(call.values.give(this.fields, planned), this.calls.contextFor(call));
      const values = call.values.take(this.fields, found, {});
      return fillUnknown(this.type, planned, { ...values, id: values.id || this.name }) as Values;
    };
    return call.run<Values | null>(work, () => null);
  }
}
