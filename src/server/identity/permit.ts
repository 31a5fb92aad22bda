import { appNamed, type Subject } from '../../api/scope.js';
import { permitSubjects } from '../../core/access/subjects.js';
import type { Engine } from '../engine/engine.js';
import { valueOf } from '../http/http-error.js';
import type { Identity } from '../http/route.js';

/** Throws if the caller is a deployer, and any of them is not of its apps. */
export async function permit(engine: Engine, identity: Identity, subjects: readonly Subject[]): Promise<void> {
  if (identity.role === 'deployer') valueOf(await engine.read((state) => permitSubjects(state, identity, subjects)));
}

/** For a list that may be narrowed to one app. An empty answer would tell a deployer that the app has nothing. */
export async function permitFilter(engine: Engine, identity: Identity, app: string | undefined): Promise<void> {
  if (app !== undefined) await permit(engine, identity, [appNamed(app)]);
}
