// Every setting of a cluster. A new one needs only its entry here, from which docs/reference/settings.md is generated.
import * as z from 'zod';
import { repositoryLocation } from '../backups/location.js';
import { LETS_ENCRYPT } from '../certificates.js';
import { formatBlock, parseRange } from '../ipv4.js';
import { DEFAULT_RANGE } from '../network/layout.js';
import { allowedSources, registryTokens } from './providers.js';

export interface SettingDefinition {
  /** Short, since it is a column of `skep settings list`. */
  readonly meaning: string;
  /** What the manual says besides, in sentences. */
  readonly details?: string;
  readonly example?: string;
  /** Checks a value by itself, and gives it as it is stored. Its messages follow the key, and never quote a secret. */
  readonly form: z.ZodType<string, string>;
  /** Never shown once it is set. */
  readonly secret?: true;
  /** In force while the key is not set. */
  readonly default?: string;
}

function webUrl(example: string): z.ZodType<string, string> {
  return z
    .string()
    .trim()
    .refine(
      (text) => /^https?:\/\/[^\s/]\S*$/i.test(text) && URL.canParse(text),
      `must be one http:// or https:// URL, such as ${example}`,
    );
}

function registry(examples: string): z.ZodType<string, string> {
  return z
    .string()
    .trim()
    .transform((text) => text.replace(/^https?:\/\/|\/+$/gi, ''))
    .refine(
      (text) => /^([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(\/[a-z0-9][a-z0-9._-]*)*$/.test(text),
      `must be a registry, with or without a path, such as ${examples}`,
    );
}

const PRIVATE_BLOCKS = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', '198.18.0.0/15'];

function isPrivateBlock(text: string): boolean {
  const block = /\/([89]|1\d|20)$/.test(text) ? parseRange(text) : undefined;
  if (!block || formatBlock(block) !== text) return false;
  return PRIVATE_BLOCKS.map(parseRange).some((within) => within!.first <= block.first && block.last <= within!.last);
}

const networkRange = z
  .string()
  .trim()
  .refine(
    isPrivateBlock,
    `must be a private IPv4 block from /8 to /20, named by its first address, such as 172.24.0.0/14`,
  );

const yesOrNo = z.string().trim().pipe(z.stringbool('must be true or false')).transform(String);

/** A key that ends in `.NAME` stands for a family, in which NAME is the name of an environment variable. */
export const SETTINGS = {
  'acme.directory': {
    meaning: 'The ACME directory of the CA from which the server orders certificates',
    details: "The default CA is Let's Encrypt.",
    form: webUrl(LETS_ENCRYPT).refine((url) => !/^http:/i.test(url), 'must start with https://, as ACME demands'),
    default: LETS_ENCRYPT,
  },
  'acme.email': {
    meaning: "The e-mail address of the cluster's account at the ACME CA",
    details: 'Until you set this key, skep does not contact any CA.',
    example: 'ops@example.com',
    form: z.string().trim().pipe(z.email('must be one e-mail address, such as ops@example.com')),
  },
  'alerts.webhook': {
    meaning: 'The URL to which the server posts alerts',
    details: 'The URL starts with `http://` or `https://`.',
    example: 'https://chat.example.com/hooks/abc',
    form: webUrl('https://chat.example.com/hooks/abc'),
    // Whoever knows a chat's webhook can post to it.
    secret: true,
  },
  'backup.env.NAME': {
    meaning: 'An environment variable for restic',
    details: "Replace `NAME` with the variable's name, as in `backup.env.AWS_ACCESS_KEY_ID`.",
    form: z.string().trim(),
    secret: true,
  },
  'backup.password': {
    meaning: 'The password that encrypts the backups. Keep a copy outside the cluster',
    // restic trims a password that it reads from a file, and takes only the first line of a new one.
    form: z.string().trim().regex(/^.*$/, 'must be one line'),
    secret: true,
  },
  'backup.repository': {
    meaning: 'The restic repository for backups: a folder, SFTP or S3',
    example: 's3:https://s3.example.com/my-bucket',
    form: repositoryLocation,
  },
  'images.mirror': {
    meaning: 'The registry that replaces Docker Hub for short image names',
    example: 'mirror.example.com/hub',
    form: registry('mirror.example.com or mirror.example.com:5000/hub'),
  },
  'images.registry': {
    meaning: 'Your own registry, which stores built images instead of the server',
    example: 'registry.example.com/team',
    form: registry('registry.example.com or registry.example.com:5000/team'),
  },
  'network.range': {
    meaning: 'The address range of the private network',
    details: 'The range must be a private IPv4 block from /8 to /20.',
    example: '172.24.0.0/14',
    form: networkRange,
    default: DEFAULT_RANGE,
  },
  'network.isolate': {
    meaning: 'Whether skep blocks connections between apps',
    details:
      "With `true`, an app reaches another app's service only if that service lists the app under `allow`. `skep setup` and `skep install` set this key to `true` for a new cluster.",
    form: yesOrNo,
    default: 'false',
  },
  'providers.allow': {
    meaning: 'The only sources from which the server may fetch providers',
    details:
      'Write a list of `HOST`, `HOST/NAMESPACE` or `HOST/NAMESPACE/TYPE`, or write `none`. Without this key, the server allows any source.',
    example: 'registry.example.com/team',
    form: allowedSources,
  },
  'providers.mirror': {
    meaning: 'The network mirror from which the server fetches providers',
    details: "The mirror replaces the providers' registries. Its URL must start with `https://`.",
    example: 'https://mirror.example.com/providers/',
    form: webUrl('https://mirror.example.com/providers/')
      .refine((url) => !/^http:/i.test(url), 'must start with https://, since nothing else vouches for a mirror')
      .refine((url) => !/^https:\/\/[^/]*@|[?#]/i.test(url), 'may hold no login or query: use providers.tokens'),
  },
  'providers.strict': {
    meaning: 'Whether the server refuses a provider whose signing key is missing or has expired',
    form: yesOrNo,
    default: 'false',
  },
  'providers.tokens': {
    meaning: 'The tokens for private provider registries and mirrors, as HOST=TOKEN',
    details: 'Separate several entries with commas.',
    example: 'registry.example.com=abc123',
    form: registryTokens,
    secret: true,
  },
} as const satisfies Record<string, SettingDefinition>;

type Keys = keyof typeof SETTINGS;
export type SettingKey = Exclude<Keys, `${string}.NAME`>;
export type SettingFamily = Extract<Keys, `${string}.NAME`>;

/** The entry for a key, or for the family that it is of. */
export function definitionOf(key: string): SettingDefinition | undefined {
  const entry = [key, key.replace(/\.[A-Za-z_]\w*$/, '.NAME')].find((name) => Object.hasOwn(SETTINGS, name));
  return entry === undefined ? undefined : SETTINGS[entry as Keys];
}
