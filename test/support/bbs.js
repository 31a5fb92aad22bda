// A bare BBS client that takes its routes and message types from the recorded tables of both eras.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { decode, encode } from '../../src/model/messages.js';
import { Error_Type } from '../../src/model/schemas.js';
import { ROOT } from './cluster.js';

const tables = ['current', '2016'].map((era) =>
  JSON.parse(readFileSync(join(ROOT, `test/recorded/bbs/wire-${era}.json`), 'utf8')),
);
export const ROUTES = tables.flatMap(({ routes }) => routes);
const EVENTS = { ...tables[1].events, ...tables[0].events };

export function send(url, { method, path }, body, headers = {}) {
  return new Promise((resolve, reject) => {
    http
      .request(url, { method, path, headers: { 'content-length': body.length, ...headers } }, resolve)
      .on('error', reject)
      .end(body);
  });
}

export function bbsAt(url, token) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const open = (path, request) => {
    const route = ROUTES.find((known) => known.path === path);
    return send(url, route, route.request ? encode(route.request, request ?? {}) : Buffer.alloc(0), headers).then(
      (response) => [route, response],
    );
  };

  /** The response, whose `error` is its type's name and its message. */
  async function ask(path, request) {
    const [route, response] = await open(path, request);
    const body = await buffer(response);
    if (response.statusCode !== 200) throw new Error(`${path}: status ${response.statusCode}: ${body}`);
    const answer = decode(route.response, body);
    return { ...answer, error: answer.error && `${Error_Type[answer.error.type]}: ${answer.error.message}` };
  }

  async function call(path, request) {
    const answer = await ask(path, request);
    if (answer.error) throw new Error(`${path}: ${answer.error}`);
    return answer;
  }

  /** Resolves, once subscribed, to a list that grows: `{ name, ...message }`. Its `ended` says how the stream ended. */
  async function subscribe(path, request) {
    const [, response] = await open(path, request);
    onTestFinished(() => void response.destroy());
    const events = Object.assign([], { response });
    let rest = '';
    response.setEncoding('latin1').on('data', (text) => {
      const frames = (rest + text).split('\n\n');
      rest = frames.pop();
      for (const [, name, data] of frames.flatMap((frame) => [...frame.matchAll(/^event: (.*)\ndata: (.*)$/gm)])) {
        events.push({ name, ...decode(EVENTS[name], Buffer.from(data, 'base64')) });
      }
    });
    response.on('end', () => (events.ended = 'cleanly')).on('error', () => (events.ended = 'broken'));
    return events;
  }

  return {
    ask,
    call,
    subscribe,
    instances: async (processGuid) => (await call('/v1/actual_lrps/list', { processGuid })).actualLrps,
    task: async (taskGuid) => (await call('/v1/tasks/get_by_task_guid.r3', { taskGuid })).task,
  };
}

/** A client for a daemon of a sandbox, with its token if it has one. */
export function bbsOf({ url, dataDir }) {
  return bbsAt(url, JSON.parse(readFileSync(join(dataDir, 'admin.json'), 'utf8')).token);
}

export const shell = (script) => ({ runAction: { path: '/bin/sh', args: ['-c', script], user: 'skep:default' } });

export function anLrp(processGuid, fields) {
  const metricTags = { source_id: { static: processGuid } };
  return {
    processGuid,
    domain: 'test',
    rootFs: 'preloaded:host',
    instances: 1,
    action: shell('exec sleep 600'),
    metricTags,
    ...fields,
  };
}

export function aTask(taskGuid, fields) {
  return {
    taskGuid,
    domain: 'test',
    taskDefinition: { rootFs: 'preloaded:host', logGuid: taskGuid, action: shell('true'), ...fields },
  };
}
