// What the Agent does on every back end.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { Agent } from '../../../src/agent/generated/agent_pb.js';
import { callOn } from '../../../src/agent/grpc/call.js';
import { ROOT } from '../../support/cluster.js';
import { needPeer } from '../../support/peers.js';
import { HAS_PEERS, INSTALL_PEERS, peer, run } from './kubernetes.js';
import { startManager } from './manager.js';

const GROUP = 'cri-resource-manager.intel.com/group';
const add = (path, value) => ({ op: 'add', path, value });
const taints = (...list) => add('/spec/taints', JSON.stringify(list));

const BAD_PATCHES = [
  ['a value that is not JSON', add('/metadata/labels/a', 'plain'), /not JSON/],
  ['a label that is not a string', add('/metadata/labels/a', 'true'), /string/],
  ['a label key with a space', add('/metadata/labels/a b', '"x"'), /a b/],
  ['a label key with two slashes', add('/metadata/labels/a~1b~1c', '"x"'), /a\/b\/c/],
  ['a label domain in upper case', add('/metadata/labels/Example.com~1a', '"x"'), /Example\.com/],
  ['a label value with a space', add('/metadata/labels/a', '"x y"'), /x y/],
  ['a label value of 64 characters', add('/metadata/labels/a', `"${'x'.repeat(64)}"`), /63/],
  ['an annotation key with a space', add('/metadata/annotations', '{"a b":""}'), /a b/],
  ['too much in annotations', add('/metadata/annotations', `{"a":"${'x'.repeat(262_144)}"}`), /262144/],
  ['a taint with an unknown effect', taints({ key: 'a', effect: 'Sometimes' }), /Sometimes/],
  ['a taint without an effect', taints({ key: 'a' }), /effect/],
  ['a taint without a key', taints({ effect: 'NoSchedule' }), /key/],
  [
    'a taint twice',
    taints({ key: 'a', effect: 'NoSchedule' }, { key: 'a', value: 'b', effect: 'NoSchedule' }),
    /unique/,
  ],
  ['taints that are no list', add('/spec/taints', '{}'), /taints/],
  ['removing what is absent', { op: 'remove', path: '/metadata/labels/absent' }, /absent/],
  ['a test that fails', { op: 'test', path: '/metadata/name', value: '"other"' }, /test/],
  ['adding under what is absent', add('/metadata/absent/a', '1'), /absent/],
  ['a new name', { op: 'replace', path: '/metadata/name', value: '"other"' }, /name/],
  ['an old resourceVersion', { op: 'replace', path: '/metadata/resourceVersion', value: '"1"' }, /modified/],
  ['a move', { op: 'move', path: '/metadata/labels/a' }, /"move"/],
  ['an op that carries a member', { op: 'copy", "from": "/metadata/name', path: '/metadata/labels/a' }, /not one of/],
  ['a path without its slash', add('metadata', '1'), /must start/],
  ['a value nested too deeply', add('/spec/a', '['.repeat(100) + ']'.repeat(100)), /64 levels/],
  ['a path through __proto__', add('/__proto__/polluted', '"yes"'), /__proto__/],
  ['a path through constructor', add('/metadata/constructor/prototype/polluted', '"yes"'), /constructor/],
  ['a label called __proto__', add('/metadata/labels/__proto__', '"yes"'), /__proto__/],
];

const BAD_CAPACITIES = [
  ['cpu', '1', /native/],
  ['memory', '1Gi', /native/],
  ['hugepages-2Mi', '1', /native/],
  ['gpu', '1', /"gpu" is invalid/],
  ['example/gpu', '1', /is invalid/],
  ['example.com/g"pu', '1', /is invalid/],
  ['__proto__', '1', /is invalid/],
  ['example.com/bad', 'many', /not a quantity/],
  ['example.com/bad', '', /not a quantity/],
  ['example.com/bad', '-1', /negative/],
  ['example.com/bad', '1500m', /whole/],
];

/** `open(context, whenDone)` gives a world of `worlds.js`, or skips the test. */
export function agentContract(open) {
  describe('the calls', () => {
    const cleanUps = [];
    let shared;
    afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));
    async function world(context) {
      shared ??= await open(context, (cleanUp) => cleanUps.push(cleanUp));
      const raw = (method, request) => callOn(shared.socketPath, Agent.method[method], request, { timeoutMs: 30_000 });
      return { ...shared, raw, patch: (...patches) => raw('patchNode', { patches }) };
    }

    test('the socket is closed to others', async (context) => {
      expect(statSync((await world(context)).socketPath).mode & 0o777).toBe(0o660);
    });

    test('GetNode gives compact JSON without a kind', async (context) => {
      const { raw, nodeName } = await world(context);
      const { node } = await raw('getNode', {});
      expect(node).toBe(JSON.stringify(JSON.parse(node)));
      expect(Object.keys(JSON.parse(node))).toEqual(['metadata', 'spec', 'status']);
      expect(JSON.parse(node).metadata.name).toBe(nodeName);
    });

    test('PatchNode has the leniencies of the API server', async (context) => {
      const { patch, client } = await world(context);
      await patch();
      await patch(
        add('/metadata/labels/example.com~1disk', '"ssd"'),
        { op: 'test', path: '/metadata/labels/example.com~1disk', value: '"ssd"' },
        { op: 'test', path: '/metadata/labels/absent', value: 'null' },
        { op: 'replace', path: '/metadata/labels/made', value: '"by-replace"' },
        add('/metadata/labels/empty', ''),
        add('/metadata/labels/constructor', '"fine"'),
        add('/status/capacity', '{"example.com/ignored":"1"}'),
        add('/spec/unknown', '1'),
        add('/__proto__', '{"polluted":"yes"}'),
      );
      const node = await client.getNode();
      expect(node.metadata.labels).toMatchObject({
        'example.com/disk': 'ssd',
        made: 'by-replace',
        empty: '',
        constructor: 'fine',
      });
      expect(JSON.stringify({ ...node, metadata: node.metadata.labels })).not.toMatch(/ignored|unknown|polluted/);
    });

    test('PatchNode edits the list of taints', async (context) => {
      const { patch, client } = await world(context);
      const taint = (key) => ({ key, effect: 'PreferNoSchedule' });
      await patch(
        taints(taint('a'), taint('b')),
        add('/spec/taints/-', JSON.stringify(taint('c'))),
        add('/spec/taints/0', JSON.stringify({ ...taint('d'), value: '', timeAdded: '2024-05-01T14:00:00.5+02:00' })),
        { op: 'remove', path: '/spec/taints/1' },
        { op: 'replace', path: '/spec/taints/2/key', value: '"e"' },
      );
      const expected = [{ ...taint('d'), timeAdded: '2024-05-01T12:00:00Z' }, taint('b'), taint('e')];
      expect((await client.getNode()).spec.taints).toEqual(expected);
      await expect(patch({ op: 'remove', path: '/spec/taints/3' })).rejects.toMatchObject({ kind: 'refused' });
      await patch({ op: 'remove', path: '/spec/taints' });
    });

    test.for(BAD_PATCHES)('PatchNode refuses %s, and changes nothing', async ([, bad, cause], context) => {
      const { patch, client } = await world(context);
      const before = await client.getNode();
      await expect(patch(add('/metadata/labels/first', '"x"'), bad)).rejects.toThrow(cause);
      expect(await client.getNode()).toEqual(before);
    });

    test('UpdateNodeCapacity merges, and reads back in canonical form', async (context) => {
      const { client } = await world(context);
      await client.updateNodeCapacity({ 'example.com/a': 2000, 'example.com/b': 1, 'example.com/c': '1.5Gi' });
      await client.updateNodeCapacity({ 'example.com/b': 0 });
      await client.updateNodeCapacity({});
      const { capacity } = (await client.getNode()).status;
      expect(capacity).toMatchObject({ 'example.com/a': '2k', 'example.com/b': '0', 'example.com/c': '1536Mi' });
    });

    test.for(BAD_CAPACITIES)(
      'UpdateNodeCapacity refuses %s=%s, and changes nothing',
      async ([name, amount, cause], context) => {
        const { client } = await world(context);
        const before = await client.getNode();
        await expect(client.updateNodeCapacity({ 'example.com/good': 1, [name]: amount })).rejects.toThrow(cause);
        expect(await client.getNode()).toEqual(before);
      },
    );

    test("the client's helpers set and remove, and lose nothing to each other", async (context) => {
      const { client } = await world(context);
      const keys = ['a', 'b', 'c', 'd', 'e'].map((name) => `example.com/${name}`);
      await Promise.all(keys.map((key) => client.setTaints([{ key, effect: 'NoSchedule' }])));
      await Promise.all(keys.map((key) => client.setAnnotations({ [key]: 'any "text"\n☃' })));
      await client.setTaints([{ key: keys[0], value: 'new', effect: 'NoSchedule' }]);
      await client.removeTaints([{ key: 'absent' }, { key: keys[1] }, { key: keys[2], effect: 'NoExecute' }]);
      await client.removeAnnotations([keys[0], 'absent']);
      await client.setLabels({ plain: 'true', gone: 'soon' });
      await client.removeLabels(['gone', 'absent']);
      const { metadata, spec } = await client.getNode();
      expect(spec.taints.map(({ key }) => key).sort()).toEqual(keys.toSpliced(1, 1));
      expect(spec.taints).toContainEqual({ key: keys[0], value: 'new', effect: 'NoSchedule' });
      expect(metadata.annotations).toEqual(Object.fromEntries(keys.slice(1).map((key) => [key, 'any "text"\n☃'])));
      expect([metadata.labels.plain, metadata.labels.gone]).toEqual(['true', undefined]);
      await expect(client.setLabels({ 'a b': '' })).rejects.toMatchObject({ kind: 'refused' });
    });

    test.for(['localhost', "the socket's path"])(
      'grpcurl makes every call, with %s as its authority',
      async (authority, context) => {
        needPeer(context, HAS_PEERS, INSTALL_PEERS);
        const { socketPath, nodeName } = await world(context);
        const flags = ['-plaintext', '-import-path', join(ROOT, 'proto/agent'), '-proto', 'agent.proto'];
        flags.push('-authority', authority === 'localhost' ? authority : socketPath);
        async function call(method, request = {}) {
          const args = [...flags, '-d', JSON.stringify(request), `unix://${socketPath}`, `v1.Agent/${method}`];
          return JSON.parse((await run(peer('grpcurl'), args)).stdout);
        }
        const mark = String(authority.length);
        await call('PatchNode', { patches: [add('/metadata/labels/grpcurl', `"${mark}"`)] });
        await call('UpdateNodeCapacity', { capacities: { 'example.com/grpcurl': mark } });
        const { metadata, status } = JSON.parse((await call('GetNode')).node);
        expect([metadata.labels.grpcurl, status.capacity['example.com/grpcurl']]).toEqual([mark, mark]);
        expect(await call('GetConfig')).toEqual({ nodeName });
        expect(await call('HealthCheck', { query: 'config-status' })).toEqual({});
        await expect(call('UpdateNodeCapacity', { capacities: { cpu: '1' } })).rejects.toThrow(
          /Code: Unknown\n.*native/,
        );
      },
    );
  });

  describe.concurrent('configuration', () => {
    test('the node beats its group, which hides the default, and none are merged', async (context) => {
      const { client, nodeName, setConfig, removeConfig } = await open(context, context.onTestFinished);
      const becomes = (config) => context.expect.poll(() => client.getConfig()).toEqual({ nodeName, config });
      await becomes({});
      await setConfig('default', { from: 'default', only: 'a: 1\nb: "☃"\n' });
      await becomes({ from: 'default', only: 'a: 1\nb: "☃"\n' });
      await client.setLabels({ [GROUP]: 'fast' });
      await becomes({});
      await setConfig('group.fast', { from: 'group' });
      await becomes({ from: 'group' });
      await setConfig(`node.${nodeName}`, {});
      await becomes({});
      await setConfig(`node.${nodeName}`, { from: 'node' });
      await becomes({ from: 'node' });
      await removeConfig(`node.${nodeName}`);
      await becomes({ from: 'group' });
      await client.setLabels({ [GROUP]: '' });
      await becomes({ from: 'default', only: 'a: 1\nb: "☃"\n' });
    });

    test('a manager that starts late or restarts gets its push, and one edit gives one', async (context) => {
      const { expect, onTestFinished } = context;
      const { client, nodeName, setConfig, managerSocketPath } = await open(context, onTestFinished);
      const pushOf = (value) => ({ nodeName, config: { value } });
      await setConfig('default', { value: '1' });
      await expect.poll(() => client.getConfig()).toEqual(pushOf('1'));
      const first = await startManager(managerSocketPath, onTestFinished);
      await expect.poll(() => first.configs).toEqual([pushOf('1')]);

      first.replies.setConfig = () => ({ error: 'no such policy' });
      await setConfig('default', { value: '2' });
      await expect.poll(() => client.healthCheck('config-status')).toMatch(/no such policy/);
      await expect.poll(() => client.healthCheck()).toBeUndefined();
      await client.setLabels({ unrelated: 'change' });
      await setConfig('group.other', { value: 'unrelated' });
      await setConfig('default', { value: '3' });
      await expect.poll(() => first.configs).toEqual(['1', '2', '3'].map(pushOf));

      first.stop();
      const second = await startManager(managerSocketPath, onTestFinished);
      await expect.poll(() => second.configs).toEqual([pushOf('3')]);
      await expect.poll(() => client.healthCheck('config-status')).toBeUndefined();
    });

    test('an outage shows in health, leaves the configuration readable, and is recovered from', async (context) => {
      const { expect, onTestFinished } = context;
      const { client, setConfig, cutOff, reconnect } = await open(context, onTestFinished);
      const config = async () => (await client.getConfig()).config;
      await setConfig('default', { value: 'before' });
      await expect.poll(config).toEqual({ value: 'before' });
      await cutOff();
      expect(await client.healthCheck()).toMatch(/cannot read the node/);
      await expect(client.getNode()).rejects.toThrow(/cannot reach/);
      expect(await config()).toEqual({ value: 'before' });
      await reconnect();
      await setConfig('default', { value: 'after' });
      await expect.poll(config).toEqual({ value: 'after' });
      await expect.poll(() => client.healthCheck()).toBeUndefined();
    });
  });
}
