import { scaleService } from '../../api/apps/apps.js';
import { ApiClient } from '../../client/api-client.js';
import type { Target } from '../../client/target.js';
import { MAX_INSTANCES } from '../../manifest/limits.js';
import { print } from '../output/style.js';
import { count } from '../output/words.js';
import { parseSubject } from '../subject.js';
import { UsageError } from '../usage-error.js';
import { awaitHealthy } from './await-healthy.js';

export async function scale(
  target: Target,
  subject: string,
  number: string,
  { detach }: { detach?: boolean },
): Promise<void> {
  const { app, name: service } = parseSubject(subject);
  if (service === undefined) throw new UsageError(`name the service too: skep scale ${app}/SERVICE ${number}`);
  const instances = Number(number);
  if (!/^\d+$/.test(number) || instances > MAX_INSTANCES) {
    throw new UsageError(`the number of instances must be a whole number from 0 to 100,000, not "${number}"`);
  }
  const client = new ApiClient(target);
  const { before, time, pausesAutoscaling } = await client.call(scaleService, { app, service, instances });
  const wanted = count(instances, 'instance');
  print(
    before === instances
      ? `${subject} already has ${wanted}`
      : `Scaling ${subject} from ${before} to ${wanted}, until the next apply`,
  );
  if (pausesAutoscaling) print('It does not scale by its CPU use until the next apply.');
  if (!detach) await awaitHealthy(client, { app, service, time });
}
