import { defineProvider, type Provider } from '../plugin/index.js';
import { appResource } from './app.js';
import { connect, type Connection, providerSettings } from './connection.js';
import { cellsDataSource, instancesDataSource } from './data-sources.js';
import { domainResource } from './domain.js';
import { lrpResource } from './lrp.js';
import { secretResource } from './secret.js';
import { settingResource } from './setting.js';
import { taskResource } from './task.js';
import type { Tools } from './tools.js';

export function skepProvider(tools: Tools): Provider<Connection> {
  return defineProvider({ schema: providerSettings, configure: (settings) => connect(settings, tools) })
    .resource('skep_app', appResource)
    .resource('skep_secret', secretResource)
    .resource('skep_setting', settingResource)
    .resource('skep_lrp', lrpResource)
    .resource('skep_task', taskResource)
    .resource('skep_domain', domainResource)
    .dataSource('skep_cells', cellsDataSource)
    .dataSource('skep_instances', instancesDataSource);
}
