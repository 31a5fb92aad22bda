import { deleteSetting, getSetting, listSettings, putSetting } from '../../api/settings/endpoints.js';
import { allSettings, findSetting, setSetting, unsetSetting } from '../../core/settings/changes.js';
import { by } from '../../core/notes.js';
import { serve } from '../http/endpoints.js';
import { valueOf } from '../http/http-error.js';
import type { Route } from '../http/route.js';
import type { ServerParts } from '../parts.js';

export function settingRoutes({ engine }: ServerParts): Route[] {
  return [
    serve(listSettings, async () => ({ settings: await engine.read(allSettings) })),
    serve(getSetting, async ({ key }) => valueOf(await engine.read((state) => findSetting(state, key)))),
    serve(putSetting, async (input, { identity: { name } }) =>
      valueOf(await engine.execute(by(name, (state, context) => setSetting(state, { ...input, by: name }, context)))),
    ),
    serve(deleteSetting, async ({ key }, { identity: { name } }) =>
      valueOf(await engine.execute(by(name, (state) => unsetSetting(state, key)))),
    ),
  ];
}
