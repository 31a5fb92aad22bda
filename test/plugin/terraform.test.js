import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLIS, SOURCE, workspace } from './support.js';

const PROVIDER = 'provider "notes" {\n folder = "notes"\n}\n';

const notes = ({ name = 'first', text = 'milk' } = {}) => `${PROVIDER}
resource "notes_note" "a" {
  name = "${name}"
  text = "${text}"
  priority = 0.1
  passcode = "hunter2"
  steps = ["one", "", "${text}"]
  tags = ["y", "${text}"]
  labels = { "a.b" = "dotted", c = "${text}" }
  author { name = "Ada" }
  link { url = "one" }
  link {
    url = "two"
    title = "${text}"
  }
  reminder { day = "mon" }
  reminder { day = "${text}" }
}
resource "notes_note" "b" {
  name = "second"
  text = "after \${notes_note.a.serial}"
  priority = "\${notes_note.a.revision}"
  steps = ["\${notes_note.a.revision}", "last"]
  tags = ["\${notes_note.a.revision}", "z"]
  labels = { revision = "\${notes_note.a.revision}" }
  link { url = "\${notes_note.a.revision}" }
  reminder { day = "\${notes_note.a.revision}" }
}
resource "notes_note" "bare" {
  name = "bare"
  text = ""
  steps = []
}
data "notes_search" "found" {
  containing = "\${substr(notes_note.b.text, 0, 5)}"
}
output "found" { value = "\${join(",", data.notes_search.found.names)}" }
`;

const noteIn = ({ folder }, name) => JSON.parse(readFileSync(join(folder, `notes/${name}.json`), 'utf8'));
const emptyPlan = (cli) => cli.run('plan', '-detailed-exitcode', '-input=false');

describe.for(CLIS)('$name', (host) => {
  test('takes the example provider through its whole life cycle', async (context) => {
    const cli = workspace(context, host);
    await cli.write(notes());
    const created = await cli.apply();
    expect(created).toMatch(/3 added[^]*found = "?second/);
    expect(created).not.toContain('hunter2');
    const first = noteIn(cli, 'first');
    expect(first).toMatchObject({
      priority: 0.1,
      pinned: false,
      steps: ['one', '', 'milk'],
      labels: { 'a.b': 'dotted', c: 'milk' },
      author: { name: 'Ada' },
      link: [
        { url: 'one', title: 'link' },
        { url: 'two', title: 'milk' },
      ],
    });
    expect(first.tags.sort()).toEqual(['milk', 'y']);
    expect(first.reminder).toContainEqual({ day: 'mon', hour: 9 });
    if (host.protocol !== 4) await cli.attach();
    expect(await emptyPlan(cli)).toContain('No changes');

    await cli.write(notes({ text: 'eggs' }));
    expect(await cli.apply()).toContain('0 added, 2 changed, 0 destroyed');
    expect(noteIn(cli, 'first')).toMatchObject({ text: 'eggs', revision: 2, serial: first.serial });
    expect(noteIn(cli, 'second')).toMatchObject({
      priority: 2,
      steps: ['2', 'last'],
      reminder: [{ day: '2', hour: 9 }],
    });

    await cli.write(notes({ name: 'renamed', text: 'eggs' }));
    expect(await cli.apply()).toContain('1 added, 1 changed, 1 destroyed');
    expect(noteIn(cli, 'second').text).toBe(`after ${noteIn(cli, 'renamed').serial}`);

    writeFileSync(join(cli.folder, 'notes/bare.json'), JSON.stringify({ ...noteIn(cli, 'bare'), tags: ['drifted'] }));
    expect(await cli.apply()).toContain('0 added, 1 changed, 0 destroyed');
    expect(noteIn(cli, 'bare').tags).toBeUndefined();

    await cli.run('state', 'rm', 'notes_note.a');
    await cli.run('import', 'notes_note.a', 'renamed');
    expect(await emptyPlan(cli)).toContain('No changes');

    expect(await cli.run('destroy', '-auto-approve')).toContain('3 destroyed');
    expect(readdirSync(join(cli.folder, 'notes'))).toEqual([]);
  }, 240_000);

  test('keeps an object that was created before a throw, and replaces it next time', async (context) => {
    const cli = workspace(context, host);
    await cli.write(`${PROVIDER}resource "notes_probe" "p" {\n act = "throw"\n}`);
    await expect(cli.apply()).rejects.toThrow(
      host.protocol === 4 ? /act: out of paper/ : /out of paper[^]*act = "throw"/,
    );
    expect(readFileSync(join(cli.folder, 'terraform.tfstate'), 'utf8')).toContain('half-made');

    const numbers = ['9223372036854775808', '18446744073709551616', '0.1'];
    writeFileSync(join(cli.folder, 'big'), 'x'.repeat(10_000_000));
    await cli.write(`${PROVIDER}resource "notes_probe" "p" {
      text = "\${file("big")}"
      numbers = ${JSON.stringify(numbers)}
      whole = "9223372036854775809"
      port { name = "a" }
      port { name = "bb" }
    }
    output "echo" { value = "\${join(" ", notes_probe.p.echo)} \${notes_probe.p.size}" }`);
    const output = await cli.apply();
    expect(output).toContain(`${numbers.join(' ')} 10000000`);
    expect(output).toContain('1 added, 0 changed, 1 destroyed');
    expect(await emptyPlan(cli)).toContain('No changes');
  }, 240_000);

  test("aborts a handler's signal on Ctrl-C", async (context) => {
    const cli = workspace(context, host);
    await cli.write(`${PROVIDER}resource "notes_probe" "p" {\n act = "wait"\n}`);
    const run = cli.launch('apply', '-auto-approve');
    await expect.poll(() => existsSync(join(cli.folder, 'notes/waiting.json'))).toBe(true);
    // Terraform 0.11 runs under a wrapper process, which leaves the signal to its group.
    process.kill(-run.child.pid, 'SIGINT');
    await run.ended;
    expect(noteIn(cli, 'stopped')).toEqual({ reason: 'stopped at the request of the host' });
  });

  test('runs the example provisioner and shows its output as it comes', async (context) => {
    const cli = workspace(context, host);
    await cli.write(`${PROVIDER}resource "notes_probe" "p" {\n provisioner "wait" { path = "flag" }\n}`);
    const run = cli.launch('apply', '-auto-approve');
    // Terraform starts a provisioner many times before it uses one.
    await expect.poll(() => run.output, { timeout: 200_000 }).toContain('(wait): waiting for flag');
    writeFileSync(join(cli.folder, 'flag'), '');
    expect(await run.ended).toEqual({ status: 0, output: expect.stringContaining('(wait): found flag') });
  }, 240_000);
});

test("Terraform 0.11.14 answers the provider's prompt", async (context) => {
  const cli = workspace(context, CLIS[0]);
  await cli.write('resource "notes_note" "a" {\n name = "a"\n text = "b"\n}');
  const run = cli.launch('apply', '-auto-approve');
  await expect.poll(() => run.output).toMatch(/Which folder holds the notes\?[^]*Enter a value/);
  run.child.stdin.write('answered\n');
  expect((await run.ended).status).toBe(0);
  expect(existsSync(join(cli.folder, 'answered/a.json'))).toBe(true);
});

test.for(CLIS.slice(1))('state from Terraform 0.11.14 opens in $name with an empty plan', async (host, context) => {
  const old = workspace(context, CLIS[0]);
  await old.write(notes());
  await old.apply();
  const current = workspace(context, host, old.folder);
  await current.write(notes());
  const registry = /^(\S+)\/-\/notes$/m.exec((await current.run('providers')).replace(/[[\]]/g, '\n'))[1];
  await current.run('state', 'replace-provider', '-auto-approve', `${registry}/-/notes`, SOURCE);
  expect(await emptyPlan(current)).toContain('No changes');
});
