import { isAbsoluteUrl } from '../go/url.js';
import type { TaskDefinition } from '../schemas.js';
import { checkMainAction } from './actions.js';
import { checkEgressRule } from './egress.js';
import type { Faults, Rules } from './faults.js';
import { checkAnnotation, checkDownloads, checkGuid, checkImageCredentials, checkSizes } from './workload.js';

function checkDefinition(definition: TaskDefinition, faults: Faults): void {
  faults.invalidIf(!isAbsoluteUrl(definition.rootFs), 'rootfs');
  checkMainAction(definition.action, faults);
  if (faults.era === '2016') {
    faults.invalidIf(definition.cpuWeight > 100, 'cpu_weight');
  } else {
    checkSizes(definition, faults);
    faults.invalidIf((definition.logRateLimit?.bytesPerSecond ?? 0n) < -1n, 'log_rate_limit');
    faults.invalidIf(definition.maxPids < 0, 'max_pids');
  }
  checkAnnotation(definition.annotation, faults);
  for (const rule of definition.egressRules) {
    faults.invalidIf(faults.of(rule, checkEgressRule).length > 0, 'egress_rules');
  }
  if (faults.era === 'current') checkImageCredentials(definition, faults);
  checkDownloads(definition, faults);
}

function checkCellReport(request: { taskGuid: string; cellId: string }, faults: Faults): void {
  checkGuid(request.taskGuid, 'task_guid', faults);
  faults.invalidIf(!request.cellId, 'cell_id');
}

function requireGuid({ taskGuid }: { taskGuid: string }, faults: Faults): void {
  faults.invalidIf(!taskGuid, 'task_guid');
}

export const taskRules = {
  CompleteTaskRequest: checkCellReport,
  DesireTaskRequest(request, faults) {
    checkGuid(request.taskGuid, 'task_guid', faults);
    faults.invalidIf(!request.domain, 'domain');
    faults.required('task_definition', request.taskDefinition, checkDefinition);
  },
  FailTaskRequest(request, faults) {
    checkGuid(request.taskGuid, 'task_guid', faults);
    faults.invalidIf(!request.failureReason, 'failure_reason');
  },
  RejectTaskRequest(request, faults) {
    checkGuid(request.taskGuid, 'task_guid', faults);
    // Diego names the field of the older request here.
    faults.invalidIf(!request.rejectionReason, 'failure_reason');
  },
  StartTaskRequest: checkCellReport,
  Task(task, faults) {
    faults.invalidIf(!task.domain, 'domain');
    checkGuid(task.taskGuid, 'task_guid', faults);
    faults.required('task_definition', task.taskDefinition, checkDefinition);
  },
  TaskByGuidRequest: requireGuid,
  TaskDefinition: checkDefinition,
  TaskGuidRequest: requireGuid,
} satisfies Rules;
