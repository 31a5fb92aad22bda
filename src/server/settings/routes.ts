import { repositoryLocation } from '../../api/backups/location.js';
import { isFolder } from '../../api/backups/repository.js';
import { deleteSetting, getSetting, listSettings, putSetting } from '../../api/settings/endpoints.js';
import { allSettings, findSetting, setSetting, unsetSetting } from '../../core/settings/changes.js';
import { settingOf } from '../../core/settings/settings.js';
import { by } from '../../core/notes.js';
import { checkFolder } from '../backups/folder.js';
import { whileCallerWaits } from '../backups/patience.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

/** What only the cells can tell about a value. Resolves to warnings. */
async function checkOnCells(
  parts: ServerParts,
  { key, value }: { key: string; value: string },
  signal: AbortSignal,
): Promise<string[]> {
  const location = key === 'backup.repository' ? repositoryLocation.safeParse(value).data : undefined;
  return location && isFolder(location) ? checkFolder(parts, location, whileCallerWaits(parts.clock, signal)) : [];
}

export function settingRoutes(parts: ServerParts): Route[] {
  const { engine } = parts;
  return [
    serve(listSettings, async () => ({ settings: await engine.read(allSettings) })),
    serve(getSetting, async ({ key }) => valueOf(await engine.read((state) => findSetting(state, key)))),
    serve(putSetting, async (input, { identity: { name }, signal }) => {
      const warnings = await checkOnCells(parts, input, signal);
      const set = await engine.execute(
        by(name, (state, context) => setSetting(state, { ...input, by: name }, context)),
      );
      if (input.key === 'backup.repository' && !(await engine.read((state) => settingOf(state, 'backup.password'))))
        warnings.push('skep makes no backups until backup.password is set too.');
      return { ...valueOf(set), warnings: warnings.length > 0 ? warnings : undefined };
    }),
    serve(deleteSetting, async ({ key }, { identity: { name } }) =>
      valueOf(await engine.execute(by(name, (state) => unsetSetting(state, key)))),
    ),
  ];
}
