import { AttributeError, type AttributePath, type Outcome } from '../diagnostics.js';
import { convert } from '../values/convert.js';
import { sameValue } from '../values/equality.js';
import { type Flatmap, unflatten, withEmptyBlocks } from '../values/flatmap.js';
import { propose } from '../values/proposal.js';
import type { Schema, ValueType } from '../values/schema.js';
import { child, isRecord, own, UNKNOWN, unknownAsNull, type Values } from '../values/value.js';
import type { Call, Calls } from './call.js';
import type { AnyResource } from './definitions.js';
import { keepPriorDefaults } from './equivalence.js';
import { blockSchema, objectTypeOf, typeOf } from './field-schema.js';
import { field, type Fields, type StateOf } from './fields.js';
import { takeStored } from './handler-values.js';
import { IdentitySession } from './identity-session.js';
import { changedNames, fillUnknown, markComputed, replacingPaths, withDefaults, withWriteOnly } from './planning.js';

export const ID_FIELD = field.string({ computed: true, stable: true });

export interface ResourcePlan {
  planned: Values | null;
  replacedBy: AttributePath[];
}

interface MoveSource {
  provider: string;
  type: string;
  version: number;
}

/** The life cycle of one resource type, the same under every protocol. */
export class ResourceSession {
  readonly schema: Schema;
  readonly type: ValueType;
  readonly fields: Fields;
  readonly identity?: IdentitySession;

  constructor(
    private readonly name: string,
    readonly definition: AnyResource,
    private readonly calls: Calls,
  ) {
    this.fields = { id: ID_FIELD, ...definition.schema };
    this.schema = { ...blockSchema(this.fields), version: definition.version ?? 0 };
    this.type = objectTypeOf(this.fields);
    if (definition.identity) this.identity = new IdentitySession(name, definition.identity, this.fields, calls);
  }

  /** Reads a stored state, of this version or an earlier one. */
  upgrade(stored: Flatmap | Record<string, unknown>, version: number): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values> => {
      if (version > this.schema.version) {
        throw new Error(
          `this ${this.name} was stored by a newer provider (version ${version} of its state, not ${this.schema.version}): upgrade the provider`,
        );
      }
      const upgrade = version < this.schema.version ? this.definition.upgrade?.bind(this.definition) : undefined;
      const state = stored instanceof Map ? unflatten(upgrade ? 'dynamic' : this.type, stored) : stored;
      call.values.secrets.note(this.fields, state);
      const values = upgrade
        ? takeStored(this.fields, { id: state.id, ...(await upgrade(state, version)) })
        : convert(this.type, state, 'state');
      // An attribute that has become write-only leaves the state.
      return withEmptyBlocks(this.schema, withWriteOnly(this.fields, values, null)) as Values;
    };
    return call.run<Values | null>(work, () => null);
  }

  /** Takes over the stored state of another type. */
  move(stored: Flatmap | Record<string, unknown>, from: MoveSource): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values> => {
      const { movedFrom = {} } = this.definition;
      const move = own(movedFrom, from.type);
      if (!move) {
        const others = Object.keys(movedFrom).join(', ');
        throw new Error(`${this.name} cannot be moved from ${from.type}${others && `, only from ${others}`}`);
      }
      const state = stored instanceof Map ? unflatten('dynamic', stored) : stored;
      call.values.secrets.note(this.fields, state);
      const moved = await move(state, { provider: from.provider, version: from.version });
      const values = takeStored(this.fields, { ...moved, id: moved?.id ?? state.id });
      if (!values.id) throw new Error(`${this.name}: the provider gave no id for the moved object`);
      return this.completed(values);
    };
    return call.run<Values | null>(work, () => null);
  }

  plan(prior: Values | null, input: unknown): Promise<Outcome<ResourcePlan>> {
    const call = this.calls.start();
    const work = async (): Promise<ResourcePlan> => {
      const config = call.config(this.fields, input);
      const proposed = propose(this.schema, prior, withWriteOnly(this.fields, config, null)) as Values;
      const start = prior
        ? keepPriorDefaults(this.fields, proposed, prior)
        : markComputed(this.fields, proposed, false);
      const replacing = new Set<string>();
      const adjusted = await this.adjust(call, prior, start, config, replacing);
      const wanted = { ...start, ...adjusted };
      const changed = prior ? changedNames(this.fields, prior, wanted) : [];
      if (!prior || changed.length === 0) return { planned: wanted, replacedBy: [] };

      for (const [name] of replacingPaths(this.fields, prior, wanted)) replacing.add(String(name));
      const replacedBy = changed.filter((name) => replacing.has(name) || !this.definition.update).map((name) => [name]);
      return { planned: { ...markComputed(this.fields, wanted, true), ...adjusted }, replacedBy };
    };
    return call.run<ResourcePlan>(work, () => ({ planned: null, replacedBy: [] }));
  }

  /** Creates if there is no prior state, deletes if none is planned, and otherwise updates. */
  apply(prior: Values | null, planned: Values | null, config: Values | null = null): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const give = (values: Values): StateOf<Fields> => call.values.give(this.fields, values);
    let saved = prior;

    const work = async (): Promise<Values | null> => {
      if (!planned) {
        if (prior) await this.definition.delete(give(prior), this.calls.contextFor(call));
        return null;
      }
      const save = (state: unknown): void => {
        const known = unknownAsNull(planned) as Values;
        // The id first, so that a mistake in another attribute cannot lose the object.
        const id = isRecord(state) && state.id == null ? {} : call.values.take({ id: ID_FIELD }, state, known);
        if (!saved && !id.id) throw new Error(`${this.name}: the provider gave no id for the new object`);
        saved = { ...(saved ?? known), ...id };
        saved = { ...saved, ...call.values.take(this.definition.schema, state, known) };
      };
      const context = this.calls.contextFor(call, { save });
      const wanted = give(withWriteOnly(this.fields, planned, config && withDefaults(this.fields, config)));
      if (prior) save(await this.definition.update?.(wanted, give(prior), context));
      else save(await this.definition.create(wanted, context));
      return fillUnknown(this.type, planned, saved) as Values;
    };
    return call.run(work, () => saved);
  }

  read(state: Values): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values | null> => {
      if (!this.definition.read || this.calls.isWaitingForSettings()) return state;
      const seen = await this.definition.read(call.values.give(this.fields, state), this.calls.contextFor(call));
      if (seen === null) return null;
      const values = { ...state, ...call.values.take(this.fields, seen, state) };
      return unknownAsNull({ ...values, id: values.id || child(state, 'id') }) as Values;
    };
    return call.run(work, () => state);
  }

  import(id: string): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values> => {
      if (!this.definition.import)
        throw new Error(
          `${this.name} cannot be imported${this.definition.identity?.import ? ' by an id, only by its identity' : ''}`,
        );
      const found = await this.definition.import(id, this.calls.contextFor(call));
      if (found === null) throw new Error(`there is no ${this.name} with the id ${JSON.stringify(id)}`);
      const values = call.values.take(this.fields, found, {});
      return this.completed({ ...values, id: values.id || id });
    };
    return call.run<Values | null>(work, () => null);
  }

  importByIdentity(identity: Values): Promise<Outcome<Values | null>> {
    const call = this.calls.start();
    const work = async (): Promise<Values> => {
      const { identity: definition } = this.definition;
      if (!definition?.import) throw new Error(`${this.name} cannot be imported by an identity`);
      const given = call.values.give<never>(definition.schema, call.validConfig(definition.schema, identity));
      const found = await definition.import(given, this.calls.contextFor(call));
      if (found === null) throw new Error(`there is no ${this.name} with the identity ${JSON.stringify(identity)}`);
      const values = call.values.take(this.fields, found, {});
      if (!values.id) throw new Error(`${this.name}: the provider gave no id for the imported object`);
      return this.completed(values);
    };
    return call.run<Values | null>(work, () => null);
  }

  /** The state of an object that came from elsewhere. */
  private completed(values: Values): Values {
    return withEmptyBlocks(this.schema, withDefaults(this.fields, values)) as Values;
  }

  /** Runs the plan hook, and returns the attributes that it settled. */
  private async adjust(
    call: Call,
    prior: Values | null,
    planned: Values,
    config: Values,
    replacing: Set<string>,
  ): Promise<Values> {
    if (!this.definition.plan) return {};
    const change = {
      prior: prior && call.values.give<never>(this.fields, prior),
      planned: call.values.give<never>(this.fields, withWriteOnly(this.fields, planned, config), UNKNOWN),
      replace: (name: string) => void replacing.add(name),
    };
    const adjusted = call.values.take(
      this.fields,
      await this.definition.plan(change, this.calls.contextFor(call)),
      planned,
    );
    for (const [name, field] of Object.entries(this.fields)) {
      const value = adjusted[name];
      if (value === undefined || field.options.computed) continue;
      const isAllowed = [planned, prior].some((other) => other && sameValue(typeOf(field), value, child(other, name)));
      if (!isAllowed)
        throw new AttributeError(name, 'is not computed, so a plan can give it only its configured or its prior value');
    }
    return adjusted;
  }
}
