// Stands for `ssh`. The rehearsal says how to enter the machine, or does what the script asks in its own way.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { json, text } from 'node:stream/consumers';

const args = process.argv.slice(2);
const [destination, ...words] = args.slice(args.indexOf('--') + 1);
const host = destination.replace(/.*@/, '');
if (args.includes('-G')) console.log(`hostname ${host}`);
if (args.includes('-G') || args.includes('-O')) process.exit();

const script = words.join(' ');
const input = script.includes('read -r SKEP_JOIN_TOKEN') ? await text(process.stdin) : undefined;
const asked = request({ socketPath: process.env.REHEARSAL_SOCKET, method: 'POST' });
const [response] = await once(asked.end(JSON.stringify({ host, script, input })), 'response');
const { fault, command, env } = await json(response);
if (fault) console.error(fault);
process.exitCode = fault ? 255 : command ? spawnSync('nsenter', command, { env, stdio: 'inherit' }).status : 0;
