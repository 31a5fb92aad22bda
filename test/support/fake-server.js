// A stand-in for the server on the real link: it sends a cell whatever a test orders, and keeps what the cell says.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';
import { fromCell } from '../../src/api/link.js';
import { logEntry } from '../../src/api/logs.js';
import { encode } from '../../src/model/messages.js';
import { systemClock } from '../../src/platform/clock.js';
import { splitLines } from '../../src/platform/lines.js';
import { linkOver } from '../../src/platform/link/link.js';

/** `routes` maps a path to an HTTP handler, and `answer` is what a hello gets. */
export async function fakeServer() {
  const http = createServer((request, response) => {
    server.requests.push({ url: request.url, headers: request.headers });
    const route = server.routes.get(request.url);
    if (route) route(request, response);
    else response.writeHead(404).end();
  });
  const waiting = new Set();
  let link;

  function receive(raw) {
    const message = fromCell.parse(raw);
    server.messages.push(message);
    if (message.kind === 'hello') link.send(server.answer);
    const reports = message.kind === 'report' ? [message.report] : (message.containers ?? []);
    for (const report of reports) server.reports.set(report.id, report);
    if (server.forgets)
      for (const { id, state } of reports) if (state === 'completed') link.send({ kind: 'forget', id });
    for (const look of waiting) look();
  }

  const sockets = new WebSocketServer({ server: http }).on('connection', (socket) => {
    link = linkOver(socket, { message: receive, closed() {} }, { clock: systemClock, silentHeartbeats: 60 });
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');

  const until = (find) =>
    new Promise((resolve) => {
      const look = () => {
        const found = find();
        if (found && waiting.delete(look)) resolve(found);
      };
      waiting.add(look);
      look();
    });
  const order = (id, subject, type, fields) => {
    const definition = Buffer.from(encode(type, { rootFs: 'preloaded:host', logGuid: id, ...fields }));
    link.send({ kind: 'run', id, subject, definition: definition.toString('base64') });
  };
  const inState = (id, states) => until(() => states.includes(server.reports.get(id)?.state) && server.reports.get(id));

  const server = {
    url: `http://127.0.0.1:${http.address().port}`,
    answer: { kind: 'welcome' },
    forgets: false,
    routes: new Map(),
    requests: [],
    messages: [],
    reports: new Map(),
    until,
    send: (message) => link.send(message),
    openStream: (request) => link.openStream(request),
    startTask: (id, fields) => order(id, { kind: 'task', taskGuid: id }, 'TaskDefinition', fields),
    startInstance: (id, fields) =>
      order(id, { kind: 'instance', processGuid: id, index: 2, domain: 'tests' }, 'DesiredLRP', fields),
    async running(id) {
      const report = await inState(id, ['running', 'completed']);
      if (report.state === 'completed') throw new Error(`${id} completed: ${JSON.stringify(report.outcome)}`);
      return report;
    },
    outcome: async (id) => (await inState(id, ['completed'])).outcome,
    runTask: (id, fields) => (server.startTask(id, fields), server.outcome(id)),
    stop: (id) => (link.send({ kind: 'stop', id }), server.outcome(id)),
    async *logEntries(request) {
      const stream = link.openStream({ kind: 'logs', follow: false, ...request });
      for await (const line of splitLines(stream)) yield logEntry.parse(JSON.parse(line));
    },
    /** The text of each stream, and of `all` as the cell read it. Stdout and stderr keep no order between them. */
    async output(logGuid, encoding = 'utf8') {
      const chunks = { stdout: [], stderr: [], system: [], all: [] };
      for await (const { kind, stream, data } of server.logEntries({ logGuid })) {
        if (kind === 'output') for (const name of [stream, 'all']) chunks[name].push(Buffer.from(data, 'base64'));
      }
      return Object.fromEntries(
        Object.entries(chunks).map(([name, list]) => [name, Buffer.concat(list).toString(encoding)]),
      );
    },
    close() {
      link?.close('the test is over');
      for (const socket of sockets.clients) socket.terminate();
      http.close();
      http.closeAllConnections();
    },
  };
  return server;
}
