import * as z from 'zod';
import { endpoint } from '../endpoint.js';

export const MAX_SETTING_BYTES = 64 * 1024;

const key = z.string().min(1).max(255);

const setting = z.object({
  key: z.string(),
  meaning: z.string(),
  secret: z.boolean(),
  set: z.boolean(),
  value: z.string().optional().describe('What is in force, which may be a default. Absent for a secret.'),
  updatedAt: z.iso.datetime().optional(),
  by: z.string().optional(),
});
export type Setting = z.infer<typeof setting>;

export const listSettings = endpoint({
  method: 'GET',
  path: '/api/v1/settings',
  summary: "The cluster's settings, set or not, without the values of secret ones.",
  roles: [],
  scope: 'cluster',
  input: z.object({}),
  output: z.object({ settings: z.array(setting) }),
});

export const getSetting = endpoint({
  method: 'GET',
  path: '/api/v1/settings/:key',
  summary: 'One setting, without its value if that is secret.',
  roles: [],
  scope: 'cluster',
  input: z.object({ key }),
  output: setting,
});

export const putSetting = endpoint({
  method: 'PUT',
  path: '/api/v1/settings/:key',
  summary: 'Sets a setting, which takes effect at once.',
  roles: [],
  scope: 'cluster',
  input: z.object({
    key,
    value: z
      .string()
      .refine((value) => new TextEncoder().encode(value).length <= MAX_SETTING_BYTES, 'may hold at most 64 KiB')
      .refine((value) => !value.includes('\0'), 'cannot hold a NUL character'),
  }),
  output: setting.extend({ warnings: z.array(z.string()).optional() }),
});

export const deleteSetting = endpoint({
  method: 'DELETE',
  path: '/api/v1/settings/:key',
  summary: 'Unsets a setting, so that its default holds.',
  roles: [],
  scope: 'cluster',
  input: z.object({ key }),
  output: z.object({ wasSet: z.boolean() }),
});
