// Which references to late values a manifest may hold, and where.
import { isMapping, type Mapping } from './mapping.js';
import { type Path, quote } from './faults.js';
import { isUnset } from './fields.js';
import { SECRET_NAME_PATTERN, SECRET_NAME_RULE } from './names.js';
import { checkResourceReference } from './resources.js';

interface LateKind {
  /** How to write one. */
  form: string;
  /** What is wrong with the part after the first dot, if anything. */
  check(name: string, manifest: Mapping): string | undefined;
}

function checkService(name: string, { services }: Mapping): string | undefined {
  const [, service] = /^([^.]+)\.(host|port)$/.exec(name) ?? [];
  if (service === undefined) return 'a service has a "host" and a "port", as in ${{ services.db.host }}';
  const written = isMapping(services) && Object.hasOwn(services, service) ? services[service] : undefined;
  if (written === undefined) return `there is no service ${quote(service)}`;
  return isMapping(written) && !isUnset(written.port) ? undefined : `the service ${service} has no "port"`;
}

/** By the word before the first dot. Each has a source in core/apps/values/values.ts. */
const KINDS: Record<string, LateKind> = {
  secrets: {
    form: 'secrets.NAME',
    check: (name) =>
      SECRET_NAME_PATTERN.test(name) ? undefined : `${quote(name)} is not the name of a secret: ${SECRET_NAME_RULE}`,
  },
  services: { form: 'services.NAME.host or .port', check: checkService },
  resources: { form: 'resources.NAME.ATTRIBUTE', check: checkResourceReference },
};

/** The keys that may hold one. The others decide placement, so the server needs their values when it plans. */
const PLACES =
  /^(env|resources|providers|(services|jobs)\/[^/]*\/(env|command|args|build|files|image_credentials|health\/command))(\/|$)/;

/** Why this reference, which names no var, cannot stand at this path. */
export function checkLateReference(reference: string, path: Path, manifest: Mapping): string | undefined {
  const [, root = '', name = ''] = /^([^.]*)\.(\S+)$/.exec(reference) ?? [];
  if (!Object.hasOwn(KINDS, root)) {
    const forms = Object.values(KINDS).map(({ form }) => form);
    return `${quote(reference)} is unknown: a reference is one of vars.NAME, ${forms.join(', ')}`;
  }
  // A command that is a list has numbers for keys.
  if (path[2] === 'build' && typeof path[3] === 'string' && /^(services|jobs)$/.test(String(path[0]))) {
    if (root !== 'secrets' || !/^(run|args|secrets)$/.test(path[3])) {
      return `${quote(reference)} is not allowed here: a build can use vars anywhere, and secrets only in its run, args and secrets`;
    }
  }
  if (PLACES.test(path.join('/'))) return KINDS[root]!.check(name, manifest);
  return `${quote(reference)} can stand only in env, command, args, build, files, image_credentials and a health command`;
}
