// A configuration with every resource of skep's provider, in a folder of its own for each Terraform.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../../apps/support.js';
import { CLIS } from '../../plugin/support.js';
import { terraformIn } from '../../terraform/support.js';

/** The two forms of state: 0.11's flat one, and today's. */
export const TERRAFORMS = CLIS.filter(({ protocol }) => protocol !== 5);
export const folderOf = ({ protocol }) => `terraform-${protocol}`;

const runs = (script) =>
  `<<EOF\n{ "rootfs": "preloaded:host", "action": { "run": { "path": "/bin/sh", "args": ["-c", "${script}"], "user": "skep:default" } } }\nEOF`;

const configuration = (name, { SKEP_SERVER, SKEP_CREDENTIALS }) => `
provider "skep" {
  server = "${SKEP_SERVER}"
  credentials = "${SKEP_CREDENTIALS}"
}
resource "skep_secret" "word" {
  app = "${name}"
  name = "word"
  value = "hunter2"
}
resource "skep_app" "app" {
  manifest = "\${file("skep.yaml")}"
  vars = { stage = "test" }
  depends_on = ["skep_secret.word"]
}
resource "skep_domain" "domain" {
  name = "${name}"
}
resource "skep_lrp" "lrp" {
  process_guid = "${name}"
  domain = "${name}"
  instances = 0
  annotation = "kept"
  routes = "{\\"other\\":[1]}"
  definition = ${runs('exec sleep 3600')}
}
resource "skep_task" "task" {
  task_guid = "${name}"
  domain = "${name}"
  definition = ${runs('true')}
}
`;

export async function initTerraform(context, sandbox, cli) {
  const name = folderOf(cli);
  const folder = join(sandbox.folder, name);
  mkdirSync(folder, { recursive: true });
  const box = { ...sandbox, folder };
  const web = { command: 'sleep 3600', instances: 0, env: { WORD: '${{ secrets.word }}', STAGE: '${{ vars.stage }}' } };
  writeFiles(box, { 'skep.yaml': JSON.stringify({ app: name, vars: { stage: null }, services: { web } }) });
  const terraform = await terraformIn(context, box, cli);
  terraform.write(configuration(name, box.env));
  await terraform.init();
  return terraform;
}
