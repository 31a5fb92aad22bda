// docs/reference/settings.md, from the table that the server checks settings with.
import { code, described, page, seeAlso } from './markdown.js';

/** By the part of a key before its first dot, or by the whole key. */
const see = seeAlso({
  'concepts/network.md': ['network'],
  'guides/backups.md': ['backup'],
  'guides/builds.md': ['images.registry'],
  'guides/https.md': ['acme'],
  'guides/monitoring.md': ['alerts'],
  'reference/images.md': ['images.mirror'],
  'reference/providers.md': ['providers'],
});

export function settingsPage(settings) {
  const sections = Object.entries(settings).map(([key, { meaning, details = '', example, secret, ...rest }]) => [
    `## ${code(key)}`,
    `${described(`the setting ${key}`, meaning)}. ${details} ${see(key) || see(key.split('.')[0])}`,
    [
      rest.default && `- Default: ${code(rest.default)}`,
      example && `- Example: ${code(example)}`,
      secret && '- Secret: the server never shows the value again.',
    ]
      .filter(Boolean)
      .join('\n'),
  ]);
  return page('Settings', 'src/api/settings/keys.ts', [
    'This page lists every setting of a cluster. An admin [changes a setting](../guides/changing-settings.md) with `skep settings set KEY VALUE`.',
    sections,
  ]);
}
