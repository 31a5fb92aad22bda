import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { SERVER, statusOf, writeFiles } from '../apps/support.js';
import { serve } from '../router/support.js';

/** A service that answers HTTP, from the folder `web`. */
export function webService(box, fields) {
  writeFiles(box, { 'web/server.cjs': SERVER });
  return { source: './web', command: `exec ${process.execPath} server.cjs`, port: 8080, memory: '10MB', ...fields };
}

export async function problemsOf(box) {
  return JSON.parse((await box.skep(['problems', '--json'])).stdout);
}

const brief = ({ type, subject }) => `${type} ${subject}`;

export const listed = (box) =>
  expect.poll(async () => (await problemsOf(box)).map(brief), { interval: 200, timeout: 60_000 });

/** Waits for a problem of `shop`, and checks that every view has it. */
export async function expectEverywhere(box, server, type, subject) {
  await listed(box).toContain(`${type} ${subject}`);
  // Viewers share an overview for a while if it took long to work out, as it may on a busy machine.
  let overview;
  const inOverview = async () =>
    (overview = await (await fetch(`${server.url}/api/v1/overview`)).json()).problems.map(brief);
  await expect.poll(inOverview).toContain(`${type} ${subject}`);
  const [status, why, problems, summary, metrics] = await Promise.all([
    statusOf(box),
    box.skep(['why', subject, '--json']),
    box.skep(['problems', 'shop']),
    box.skep(['status']),
    fetch(`${server.url}/metrics`).then((response) => response.text()),
  ]);
  const [wanted, own] = [`${type} ${subject}`, status.problems.find((problem) => problem.type === type)];
  expect(own).toMatchObject({
    subject,
    cause: expect.any(String),
    remedy: expect.any(String),
    since: expect.any(String),
  });
  expect(status.state).toBe(status.problems.some(({ degrades }) => degrades) ? 'degraded' : 'healthy');
  expect(JSON.parse(why.stdout).flatMap((work) => work.problems.map(brief))).toContain(wanted);
  expect(problems).toMatchObject({ code: 1, stdout: expect.stringContaining(own.remedy) });
  expect(summary.stdout).toMatch(new RegExp(`shop +${status.state}[^]*${own.severity}: ${subject} `));
  expect(metrics).toMatch(new RegExp(`^skep_problem_open{type="${type}",severity="\\w+",subject="${subject}"`, 'm'));
  return { status, overview, metrics, problem: own };
}

/** A webhook on loopback, which answers with `hook.status`. `hook.messages` are those that it took. */
export async function webhook() {
  const hook = { status: 200, attempts: 0, messages: [] };
  const port = await serve(
    createServer(async (request, response) => {
      const message = JSON.parse(await text(request));
      hook.attempts++;
      if (hook.status === 200) hook.messages.push(message);
      response.writeHead(hook.status).end();
    }),
  );
  return Object.assign(hook, { url: `http://127.0.0.1:${port}/hooks/hunter2` });
}
