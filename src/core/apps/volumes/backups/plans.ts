import * as z from 'zod';
import { jobSchedule } from '../../../../manifest/manifest.js';
import { Table } from '../../../state/table.js';
import { failure } from './failure.js';

const backupPlan = z.object({
  schedule: jobSchedule.optional(),
  nextMs: z.number().optional(),
  /** The first and the last scheduled time since the last backup that succeeded. */
  due: z.object({ sinceMs: z.number(), lastMs: z.number() }).optional(),
  /** Why the backup that is due cannot begin. */
  obstacle: z.string().optional(),
  /** Of the last backup, scheduled or not. */
  failure: failure.optional(),
});
export type BackupPlan = Readonly<z.infer<typeof backupPlan>>;

/** By APP/SERVICE, for a service that has a schedule or whose last backup failed. */
export const backupPlans = new Table<BackupPlan>('backup-plan', backupPlan);
export const plansOfApp = backupPlans.index((_plan, service) => service.split('/')[0]);
export const plansThatWait = backupPlans.index(({ obstacle }) => obstacle && 'waits');
