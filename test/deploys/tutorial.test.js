import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox, SKEP } from '../support/cluster.js';
import { findOnPath, needPeer } from '../support/peers.js';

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

test("the tutorial's commands print what it shows", async (context) => {
  needPeer(context, findOnPath('curl'), 'apt-get install curl');
  const box = sandbox();
  const { routerUrl } = await box.dev();
  const page = readFileSync(join(ROOT, 'docs/start/tutorial.md'), 'utf8');
  const [first, ...steps] = stepsIn(page.replaceAll('localhost:8080', `localhost:${new URL(routerUrl).port}`));
  expect([first.script, steps.length > 8]).toEqual(['skep dev\n', true]);
  const [bin, cwd] = [box.scratch('bin'), box.scratch('guestbook')];
  writeFileSync(join(bin, 'skep'), `#!/bin/sh\nexec "${process.execPath}" "${SKEP}" "$@"\n`, { mode: 0o755 });
  const env = { ...box.env, PATH: `${bin}:${box.env.PATH}`, no_proxy: 'localhost' };

  for (const { script, shown } of steps) {
    const { code, output } = await new Promise((resolve) => {
      const done = (error, output) => resolve({ code: error?.code ?? 0, output });
      execFile('sh', ['-ec', `exec 2>&1\n${script}`], { cwd, env }, done).stdin.end();
    });
    expect(output, script).toMatch(patternOf(shown));
    expect(code, output).toBe(/^skep: /m.test(shown) ? 1 : 0);
  }
});
