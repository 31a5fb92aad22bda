import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { ROOT, sandbox, SKEP } from '../support/cluster.js';
import { cable, host, needHosts } from '../support/hosts.js';
import { findOnPath, needPeer } from '../support/peers.js';
import { programs } from '../support/postgres.js';

const PAGE = readFileSync(join(ROOT, 'docs/start/tutorial.md'), 'utf8');

/** Each `sh` block, with the `text` block that follows it. There "…" stands for anything. */
function stepsIn(page) {
  const steps = [];
  for (const [, language, body] of page.matchAll(/^```(\w+)\n([^]*?)^```$/gm)) {
    if (language === 'sh') steps.push({ script: body, shown: '' });
    else steps.at(-1).shown = body;
  }
  return steps;
}

function patternOf(shown) {
  const escaped = shown.trim().replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(escaped.replace(/\s*…\s*/g, '[^]*').replace(/ +/g, ' +'));
}

function needPrograms(context) {
  needPeer(context, findOnPath('curl'), 'apt-get install curl');
  needPeer(context, programs, "Debian's postgresql (.ci/peers/postgresql.sh)");
}

/** Runs the steps in an empty folder. `via` is a command that runs them on another machine. */
async function follow({ expect }, box, steps, via = []) {
  const [bin, cwd] = [box.scratch('bin'), box.scratch('guestbook')];
  writeFileSync(join(bin, 'skep'), `#!/bin/sh\nexec "${process.execPath}" "${SKEP}" "$@"\n`, { mode: 0o755 });
  const env = { ...box.env, PATH: `${bin}:${box.env.PATH}`, no_proxy: 'localhost' };
  const [program, ...args] = [...via, 'sh', '-ec'];

  for (const { script, shown } of steps) {
    const { code, output } = await new Promise((resolve) => {
      const done = (error, output) => resolve({ code: error?.code ?? 0, output });
      execFile(program, [...args, `exec 2>&1\n${script}`], { cwd, env }, done).stdin.end();
    });
    expect(output, script).toMatch(patternOf(shown));
    expect(code, output).toBe(/^skep: /m.test(shown) ? 1 : 0);
  }
}

test.concurrent("the tutorial's commands print what it shows", async (context) => {
  needPrograms(context);
  const box = sandbox(context.onTestFinished);
  // PostgreSQL refuses to run as root.
  const { routerUrl } = await box.dev(...(process.getuid() === 0 ? ['--run-as', 'nobody'] : []));
  const [first, ...steps] = stepsIn(PAGE.replaceAll('localhost:8080', `localhost:${new URL(routerUrl).port}`));
  context.expect([first.script, steps.length > 8]).toEqual(['skep dev\n', true]);
  await follow(context, box, steps);
});

test.concurrent("the tutorial's app and database serve from a cell on another machine", async (context) => {
  needPrograms(context);
  needHosts(context);
  const box = sandbox(context.onTestFinished);
  const [a, b] = await Promise.all(['a', 'b'].map((name) => host(box, name)));
  cable('lan', [a, '192.0.2.1'], [b, '192.0.2.2']);
  await a.daemon(['server', '--listen', '0.0.0.0:8889']);
  const joining = async (role) => (await a.skep(['token', 'create', '--role', role])).stdout.trim().split(' ').slice(1);
  await Promise.all([joining('cell').then(b.daemon), joining('router').then(a.daemon)]);

  const steps = stepsIn(PAGE).slice(1);
  const untilSigned = steps.slice(0, steps.findIndex(({ shown }) => shown === 'Guests:\nAda\n') + 1);
  const onA = ['nsenter', '--target', String(a.pid), '--net', 'env', `XDG_STATE_HOME=${box.scratch('a')}`];
  await follow(context, box, untilSigned, onA);
  context.expect((await a.skep(['status', 'guestbook'])).stdout).toMatch(/192\.0\.2\.2:\d+/);
});
