// What goes wrong during a simulation. Each fault mends itself, or is mended when the simulation heals.
import { volumeHomes } from '../../src/core/placement/volumes.js';

const outage = ({ chance }) => chance.upTo(chance.percent(50) ? 3000 : 30_000);
const anyMachine = ({ chance, machines }) => chance.among(machines);

export const FAULTS = {
  killServer(simulation) {
    const { server, time } = simulation;
    server.kill();
    time.after(outage(simulation), () => server.start());
  },
  freezeServer: (simulation) => simulation.server.process.freeze(outage(simulation)),
  failCommits(simulation) {
    simulation.disk.faultiness = 30;
    simulation.time.after(outage(simulation), () => (simulation.disk.faultiness = 0));
  },
  jumpClock({ server, chance }) {
    server.wallClock.offsetMs += chance.upTo(120_000) - 60_000;
  },
  killCell(simulation) {
    const machine = anyMachine(simulation);
    machine.killCell();
    simulation.time.after(outage(simulation), () => machine.startCell());
  },
  powerOff(simulation) {
    const machine = anyMachine(simulation);
    // A volume whose disk is wiped waits for an operator for ever, by design.
    const mayHaveVolume = [...simulation.disk.rows.values()].every(
      ({ kind, value }) => kind !== volumeHomes.name || value.includes(machine.id),
    );
    machine.powerOff({ wiped: !mayHaveVolume && simulation.chance.percent(50) });
    simulation.time.after(outage(simulation), () => machine.startCell());
  },
  partition(simulation) {
    const machine = anyMachine(simulation);
    machine.isCut = true;
    simulation.time.after(outage(simulation), () => (machine.isCut = false));
  },
  crashWorkload(simulation) {
    simulation.chance.among(anyMachine(simulation).live)?.end({ failed: true, reason: 'killed' });
  },
};
