// Results computed by Diego's own models package of 2016.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import * as model from '../../src/model/index.js';

const { create, decode, encode, fromJSON, toJSON, validate } = model;
const IN_2016 = { era: '2016' };

function vectors(file, wanted = () => true) {
  const lines = readFileSync(new URL(`../recorded/vectors-2016/${file}.jsonl`, import.meta.url), 'utf8');
  const all = lines
    .trim()
    .split('\n')
    .map((line, index) => ({ line: index + 1, ...JSON.parse(line) }));
  return all.filter(wanted);
}

const bytesOf = (hex) => Buffer.from(hex, 'hex');
const show = (type, message) => toJSON(type, message, IN_2016);

describe('encoding', () => {
  test.each(vectors('encoding', (vector) => !vector.decode_only))('$line: $type, $name', (vector) => {
    const { type, json } = vector;
    const decoded = decode(type, bytesOf(vector.hex));
    expect(show(type, decoded)).toBe(vector.decoded_json ?? json);
    expect(decode(type, bytesOf(vector.hex_proto3 ?? vector.hex))).toEqual(decoded);
    expect(decode(type, encode(type, decoded))).toEqual(decoded);
    expect(show(type, fromJSON(type, json))).toBe(json);
    if (!vector.json_lossy) expect(decode(type, encode(type, fromJSON(type, json)))).toEqual(decoded);
  });

  // What a peer of 2016 refuses or misreads, and today's protobuf defines.
  const readToday = {
    'packed ports are refused': '{"ports":[80],"log":false}',
    'map entry without a value is refused': '{"routes":{"a":""}}',
    'map entry with the value first is misread': '{"routes":{"a":"MQ=="}}',
  };

  test.each(vectors('encoding', (vector) => vector.decode_only))('$line: $name', ({ type, name, hex, json }) => {
    const read = () => show(type, decode(type, bytesOf(hex)));
    const wanted = readToday[name] ?? json;
    if (wanted) expect(read()).toBe(wanted);
    else expect(read).toThrow('not a valid protobuf message');
  });
});

test.each(vectors('validation'))('validation $line: $type', ({ type, json, error, panic }) => {
  const fault = validate(type, fromJSON(type, json), IN_2016);
  if (panic) expect(fault).toBeInstanceOf(model.ValidationError);
  else expect(fault?.message ?? null).toBe(error);
});

test.each(vectors('downgrade'))('downgrade $line: $type to V$version', ({ type, version, json, result }) => {
  const record = fromJSON(type, json);
  const view = type === 'Task' ? model.taskView : model.desiredLrpView;
  expect(show(type, view(record, `2016-v${version}`))).toBe(result);
  expect(show(type, record)).toBe(json);
});

function calculatorOf({ calculator }) {
  return model.restartCalculator(
    calculator && {
      immediateRestarts: calculator.immediate_restarts,
      maxBackoffNs: BigInt(calculator.max_backoff_duration),
      maxRestartAttempts: calculator.max_restart_attempts,
    },
  );
}

const instanceOf = ({ state, crash_count, since = 0 }) =>
  create('ActualLRP', { state, crashCount: crash_count, since: BigInt(since) });

const restartOperations = {
  NewRestartCalculator: (v) => calculatorOf(v).maxBackoffCount,
  ShouldRestart: (v) =>
    model.shouldRestart({ crashCount: v.crash_count, since: BigInt(v.crashed_at) }, BigInt(v.now), calculatorOf(v)),
  ShouldRestartCrash: (v) => model.shouldRestartCrash(instanceOf(v), BigInt(v.now), calculatorOf(v)),
  ShouldRestartImmediately: (v) => model.shouldRestartCrashImmediately(instanceOf(v), calculatorOf(v)),
  ShouldStartUnclaimed: (v) => model.shouldStartUnclaimed(instanceOf(v), BigInt(v.now)),
};

test.each(vectors('restart'))('restart $line: $op', (vector) => {
  expect(restartOperations[vector.op](vector)).toBe(vector.result ?? vector.max_backoff_count);
});

const parsed = (type, value) => fromJSON(type, JSON.stringify(value));

const transitionChecks = {
  AllowsTransitionTo({ before, key, instance_key, state, result, result_today }) {
    const lrp = parsed('ActualLRP', { ...before.key, ...before.instance_key, state: before.state });
    const wanted = {
      state,
      key: parsed('ActualLRPKey', key),
      instanceKey: parsed('ActualLRPInstanceKey', instance_key),
    };
    expect(model.allowsTransitionTo(lrp, wanted, IN_2016)).toBe(result);
    expect(model.allowsTransitionTo(lrp, wanted)).toBe(result_today ?? result);
  },
  Resolve({ instance, evacuating, result, panic }) {
    const side = (state) => (state === null ? undefined : { state });
    const group = create('ActualLRPGroup', { instance: side(instance), evacuating: side(evacuating) });
    if (panic) expect(() => model.resolveGroup(group)).toThrow('ActualLRPGroup invalid');
    else expect(model.resolveGroup(group)).toEqual({ lrp: group[result], evacuating: result === 'evacuating' });
  },
  SucceededBy({ tag, other, result }) {
    expect(model.succeededBy(tag ?? undefined, other)).toBe(result);
  },
  CellIsMissing({ state, cell_id, cells, result }) {
    expect(model.cellIsMissing(parsed('ActualLRP', { state, cell_id }), new Set(cells))).toBe(result);
  },
  ApplyUpdate({ type, json, update, result }) {
    const apply = type === 'DesiredLRP' ? model.applyUpdate : model.applySchedulingUpdate;
    expect(show(type, apply(fromJSON(type, json), fromJSON('DesiredLRPUpdate', update), IN_2016))).toBe(result);
  },
  CreateComponents(vector) {
    const lrp = fromJSON('DesiredLRP', vector.json);
    const [scheduling, runInfo] = [model.schedulingInfoOf(lrp), model.runInfoOf(lrp, BigInt(vector.created_at))];
    expect(show('DesiredLRPSchedulingInfo', scheduling)).toBe(vector.scheduling_info);
    expect(show('DesiredLRPRunInfo', runInfo)).toBe(vector.run_info);
    expect(show('DesiredLRP', model.joinDesiredLrp(scheduling, runInfo))).toBe(vector.rejoined);
  },
};

test.each(vectors('transitions'))('transitions $line: $op', (vector) => transitionChecks[vector.op](vector));
