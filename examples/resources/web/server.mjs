// Try it with: curl --insecure --user "me:$(skep run vault/password)" https://ADDRESS
import { createServer } from 'node:https';

const { KEY, CERTIFICATE, PASSWORD, PORT, CF_INSTANCE_INTERNAL_IP } = process.env;
const wanted = `Basic ${btoa(`me:${PASSWORD}`)}`;

createServer({ key: KEY, cert: CERTIFICATE }, (request, response) => {
  if (request.headers.authorization === wanted) response.end('Welcome\n');
  else response.writeHead(401, { 'www-authenticate': 'Basic' }).end('Who are you?\n');
}).listen(PORT, CF_INSTANCE_INTERNAL_IP);
