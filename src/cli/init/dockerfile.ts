// What a Dockerfile tells about the image that it builds.
import { existsSync } from 'node:fs';
import { DockerfileParser } from 'dockerfile-ast';
import { readTextFile } from '../../platform/files.js';

export interface Dockerfile {
  file: string;
  /** Where it serves, if that can be told. */
  port?: number;
  volumes: string[];
  hasHealthCheck: boolean;
}

interface Stage {
  base: string;
  variables: Map<string, string>;
  exposed: number[];
  volumes: string[];
  command: string;
  hasHealthCheck: boolean;
}

const SERVES_ON_80 = /(^|\/)(nginx|httpd|caddy)(:|@|$)|(^|\/)php:.*apache/;
const PORT_IN_COMMAND = /(?:--port\W+|-p\W+|0\.0\.0\.0:|http\.server\W+)(\d{2,5})\b/;
const DEFAULT_PORT = 8080;

function instructionsIn(text: string): [keyword: string, rest: string][] {
  return DockerfileParser.parse(text)
    .getInstructions()
    .map((instruction) => [
      instruction.getKeyword(),
      instruction
        .getArguments()
        .map((word) => word.getValue())
        .join(' '),
    ]);
}

function lastStageOf(text: string): Stage {
  const named = new Map<string, Stage>();
  const fresh = (base: string): Stage => ({
    base,
    variables: new Map(),
    exposed: [],
    volumes: [],
    command: '',
    hasHealthCheck: false,
  });
  const outside = fresh('');
  let stage = outside;
  for (const [keyword, written] of instructionsIn(text)) {
    const rest = written.replace(
      /\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})/g,
      (all, bare?: string, braced?: string, fallback?: string) => {
        const name = bare ?? braced!;
        return stage.variables.get(name) ?? outside.variables.get(name) ?? fallback ?? all;
      },
    );
    if (keyword === 'FROM') {
      const [base = '', , name] = rest.split(/\s+/).filter((word) => !word.startsWith('--'));
      stage = structuredClone(named.get(base.toLowerCase())) ?? fresh(base);
      if (name) named.set(name.toLowerCase(), stage);
    } else if (keyword === 'ARG' || keyword === 'ENV') {
      const pairs = rest.replace(/^(\w+)\s+/, '$1=').matchAll(/(\w+)=["']?([^\s"']*)/g);
      for (const [, name, value] of pairs) stage.variables.set(name!, value!);
    } else if (keyword === 'EXPOSE')
      stage.exposed.push(...[...rest.matchAll(/\b(\d+)(?:\/tcp)?(?=["'\s]|$)/g)].map(([, port]) => Number(port)));
    else if (keyword === 'VOLUME') stage.volumes.push(...(rest.match(/(?<![^\s"])\/[^\s",\]$]+/g) ?? []));
    else if (keyword === 'CMD' || keyword === 'ENTRYPOINT') stage.command += ` ${rest}`;
    else if (keyword === 'HEALTHCHECK') stage.hasHealthCheck = !/^none$/i.test(rest);
  }
  return stage;
}

function portOf({ base, variables, exposed, command }: Stage): number | undefined {
  const named = Number(variables.get('PORT')) || undefined;
  const chosen = exposed.find((port) => port === named) ?? exposed.find((port) => port !== 443) ?? named;
  const guessed =
    Number(PORT_IN_COMMAND.exec(command)?.[1]) || (/\$\{?PORT\b/.test(command) ? DEFAULT_PORT : undefined);
  const port = chosen ?? guessed ?? (SERVES_ON_80.test(base) ? 80 : undefined);
  return port !== undefined && port > 0 && port <= 65_535 ? port : undefined;
}

/** Of the current folder. */
export function readDockerfile(): Dockerfile | undefined {
  const file = ['Dockerfile', 'Containerfile', 'dockerfile'].find((name) => existsSync(name));
  if (file === undefined) return undefined;
  const stage = lastStageOf(readTextFile(file));
  return { file, port: portOf(stage), volumes: [...new Set(stage.volumes)], hasHealthCheck: stage.hasHealthCheck };
}
