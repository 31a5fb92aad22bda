import { schemaBreaks } from './json-schema.js';

/** By method and path. What a path calls its parameters is nothing to a caller. */
function operationsIn({ paths }) {
  return new Map(
    Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => [
        `${method.toUpperCase()} ${path.replace(/{\w+}/g, '*')}`,
        operation,
      ]),
    ),
  );
}

function parametersOf({ parameters }) {
  const inPath = parameters.filter((parameter) => parameter.in === 'path');
  const nameOf = (parameter) => (parameter.in === 'path' ? `segment${inPath.indexOf(parameter) + 1}` : parameter.name);
  return {
    type: 'object',
    properties: Object.fromEntries(parameters.map((parameter) => [nameOf(parameter), parameter.schema])),
    required: parameters.filter(({ required }) => required).map(nameOf),
  };
}

function contentBreaks(before, after, side, path) {
  return Object.entries(before?.content ?? {}).flatMap(([type, { schema }]) =>
    after?.content[type]
      ? schemaBreaks(schema, after.content[type].schema, side, path)
      : `${path} is no longer ${type}`,
  );
}

function operationBreaks(before, after, route) {
  return [
    ...schemaBreaks(parametersOf(before), parametersOf(after), 'input', `${route}: parameters`),
    ...(after.requestBody?.required && !before.requestBody ? [`${route} now needs a body`] : []),
    ...contentBreaks(before.requestBody, after.requestBody, 'input', `${route}: request`),
    ...contentBreaks(before.responses[200], after.responses[200], 'output', `${route}: response`),
  ];
}

export function openApiBreaks(before, after) {
  const operations = operationsIn(after);
  const failureOf = ({ components }) => components.responses.failure;
  return [
    ...[...operationsIn(before)].flatMap(([route, operation]) =>
      operations.has(route) ? operationBreaks(operation, operations.get(route), route) : `${route} is gone`,
    ),
    ...contentBreaks(failureOf(before), failureOf(after), 'output', 'a failure'),
  ];
}

/** For the lists that servers log of all their routes, the BBS's and the links too. */
export function routeBreaks(before, after) {
  const nameOf = ({ method = 'POST', path }) => `${method} ${path.replace(/:\w+/g, '*')}`;
  const rolesOf = ({ roles = [] }) => [roles].flat();
  const routes = new Map(after.map((route) => [nameOf(route), rolesOf(route)]));
  return before.flatMap((route) => {
    const [name, roles] = [nameOf(route), routes.get(nameOf(route))];
    if (!roles) return `${name} is gone`;
    const shutOut = rolesOf(route).filter((role) => !roles.includes(role) && !roles.includes('anyone'));
    return shutOut.map((role) => `${name} is no longer open to ${role}`);
  });
}
