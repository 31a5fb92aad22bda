// One Nomad node with its state on disk and the `raw_exec` driver, for `workloads`. It runs only inside `isolate()`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { networkInterfaces } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { startedPids } from './isolated.js';
import { until } from './measure.js';

const PORT = 4646;
const NOBODY = { uid: 65534, gid: 65534 };

// Left to itself it asks for updates, probes clouds' metadata addresses, and dials Consul, Vault and Docker. It dials
// the first and the last of those three even when told not to use them, so they are sockets that do not exist.
const configOf = (folder) => `
data_dir = "${folder}/data"
bind_addr = "127.0.0.1"
disable_update_check = true
disable_anonymous_signature = true
advertise { http = "127.0.0.1"  rpc = "127.0.0.1"  serf = "127.0.0.1" }
server { enabled = true  bootstrap_expect = 1 }
client {
  enabled = true
  servers = ["127.0.0.1:${PORT + 1}"]
  network_interface = "lo"
  network_speed = 1000
  cpu_total_compute = 100000
  gc_max_allocs = 2000
  options = {
    "fingerprint.allowlist" = "arch,cpu,host,memory,network,nomad,signal,storage"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
consul { address = "unix://${folder}/none"  auto_advertise = false  server_auto_join = false  client_auto_join = false }
vault { enabled = false  address = "http://127.0.0.1:1" }
plugin "raw_exec" { config { enabled = true } }
plugin "docker" { config { endpoint = "unix://${folder}/none" } }
`;

async function call(method, path, body) {
  const response = await new Promise((resolve, reject) =>
    http
      .request({ host: '127.0.0.1', port: PORT, method, path: `/v1${path}` }, resolve)
      .on('error', reject)
      .end(body && JSON.stringify(body)),
  );
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`${path}: ${answer}`);
  return JSON.parse(answer);
}

/** It restarts a task at once, where its default is to wait 15 s. */
function submit(ID, Type, Count, [command, ...args]) {
  const task = {
    Name: 'task',
    Driver: 'raw_exec',
    Config: { command, args },
    Resources: { CPU: 10, MemoryMB: 16 },
    LogConfig: { MaxFiles: 1, MaxFileSizeMB: 1 },
  };
  const RestartPolicy = { Attempts: 100, Delay: 0, Interval: 600e9, Mode: 'delay' };
  const group = { Name: 'group', Count, EphemeralDisk: { SizeMB: 10 }, RestartPolicy, Tasks: [task] };
  return call('POST', '/jobs', { Job: { ID, Type, Datacenters: ['dc1'], TaskGroups: [group] } });
}

export async function startNomad(program, box) {
  if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('Nomad may have no network but loopback');
  const folder = box.scratch('nomad');
  const [config, logFile] = [join(folder, 'agent.hcl'), join(folder, 'agent.log')];
  writeFileSync(config, configOf(folder));
  const log = openSync(logFile, 'a');
  const agent = spawn(resolve(program), ['agent', '-config', config], {
    cwd: folder,
    env: { PATH: '/usr/bin:/bin:/usr/sbin', HOME: folder, TMPDIR: folder, CHECKPOINT_DISABLE: '1' },
    stdio: ['ignore', log, log],
    // As root it would rearrange the machine's cgroups.
    ...(process.getuid() === 0 && NOBODY),
  });
  await once(agent, 'spawn').catch((cause) => {
    throw new Error(`NOMAD must name a program that every user may run: ${cause.message}`, { cause });
  });
  let node;
  await until(
    async () => {
      if (agent.exitCode !== null) throw new Error(`Nomad ended: ${readFileSync(logFile, 'utf8').slice(-2000)}`);
      [node] = await call('GET', '/nodes').catch(() => []);
      return node?.Status === 'ready' && node.Drivers?.raw_exec?.Healthy;
    },
    { everyMs: 100 },
  );

  const succeeded = async () =>
    (await call('GET', '/jobs?prefix=job-')).filter(({ JobSummary }) => JobSummary.Summary.group.Complete > 0).length;
  return {
    name: `Nomad ${node.Version}`,
    pid: agent.pid,
    apply: (app, script, instances) => submit(app, 'service', instances, ['/bin/sh', '-c', script]),
    async remove(apps) {
      for (const app of apps) await call('DELETE', `/job/${app}?purge=true`);
      await until(() => startedPids().length === 1, { everyMs: 250 });
    },
    run: (name, command) => submit(name, 'batch', 1, command),
    awaitJobs: (count) => until(async () => (await succeeded()) === count, { everyMs: 200, limitMs: 300_000 }),
    succeeded,
    stop: () => (agent.kill('SIGKILL'), once(agent, 'exit')),
  };
}
