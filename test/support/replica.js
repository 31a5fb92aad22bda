// What a client knows from one list and the BBS's event streams since.
import { unpack } from '../../src/core/state/bytes.js';
import { copiesIn } from '../../src/core/state/records.js';
import { decode } from '../../src/model/messages.js';
import { instanceFeed } from '../../src/server/bbs/events/instance-events.js';
import { desiredFeed, taskFeed } from '../../src/server/bbs/events/record-events.js';

const FEEDS = [desiredFeed('stored'), instanceFeed, taskFeed('stored')];

const instanceKey = ({ processGuid, index }, { presence }) => `instance ${processGuid}/${index}/${presence}`;
const tagOf = ({ modificationTag }) => `${modificationTag.epoch}.${modificationTag.index}`;
const describeInstance = (actual, { instanceGuid }) =>
  `${tagOf(actual)} ${actual.state} ${/CLAIMED|RUNNING/.test(actual.state) && actual.state !== 'UNCLAIMED' ? instanceGuid : ''} ${actual.routable}`;
const instanceEntry = (actual) => [
  instanceKey(actual.actualLrpKey, actual),
  describeInstance(actual, actual.actualLrpInstanceKey),
];
const desiredEntry = (lrp) => [`desired ${lrp.processGuid}`, `${tagOf(lrp)} ${lrp.instances}`];
const taskEntry = (task) => [
  `task ${task.taskGuid}`,
  `${task.state} ${task.cellId} ${task.updatedAt} ${task.rejectionReason}`,
];

export function listOf(state) {
  const copies = [...state.processes.values()].flatMap(({ slots }) => [...slots.values()].flatMap(copiesIn));
  return Object.fromEntries([
    ...[...state.desired.values()].map(({ message }) => desiredEntry(message)),
    ...copies.map(({ message }) => instanceEntry(message)),
    ...[...state.tasks.values()].map(({ message }) => taskEntry(message)),
  ]);
}

export class Replica {
  #entries;

  constructor(state) {
    this.#entries = new Map(Object.entries(listOf(state)));
  }

  list() {
    return Object.fromEntries(this.#entries);
  }

  follow(changes) {
    for (const change of changes) {
      for (const { name, message } of FEEDS.flatMap((feed) => feed(change, '')))
        this.#apply(name, (type) => decode(type, unpack(message)));
    }
  }

  #apply(name, read) {
    const put = (entry) => this.#entries.set(...entry);
    // A record's successor may be announced before its own removal.
    const drop = ([key, value]) => this.#entries.get(key) === value && this.#entries.delete(key);
    const handlers = {
      desired_lrp_created: () => put(desiredEntry(read('DesiredLRPCreatedEvent').desiredLrp)),
      desired_lrp_changed: () => put(desiredEntry(read('DesiredLRPChangedEvent').after)),
      desired_lrp_removed: () => drop(desiredEntry(read('DesiredLRPRemovedEvent').desiredLrp)),
      task_created: () => put(taskEntry(read('TaskCreatedEvent').task)),
      task_changed: () => put(taskEntry(read('TaskChangedEvent').after)),
      task_removed: () => drop(taskEntry(read('TaskRemovedEvent').task)),
      actual_lrp_instance_created: () => put(instanceEntry(read('ActualLRPInstanceCreatedEvent').actualLrp)),
      actual_lrp_instance_removed: () => drop(instanceEntry(read('ActualLRPInstanceRemovedEvent').actualLrp)),
      actual_lrp_instance_changed: () => {
        const { actualLrpKey, actualLrpInstanceKey, before, after } = read('ActualLRPInstanceChangedEvent');
        if (this.#entries.get(instanceKey(actualLrpKey, before))?.startsWith(`${tagOf(before)} `))
          this.#entries.delete(instanceKey(actualLrpKey, before));
        put([instanceKey(actualLrpKey, after), describeInstance(after, actualLrpInstanceKey)]);
      },
    };
    handlers[name]?.();
  }
}
