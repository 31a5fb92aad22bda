// What goes wrong during a simulation. Each fault mends itself, or is mended when the simulation heals.
const outage = ({ chance }) => chance.upTo(chance.percent(50) ? 3000 : 30_000);
const anyMachine = ({ chance, machines }) => chance.among(machines);

export const FAULTS = {
  killServer(simulation) {
    const { server, time } = simulation;
    server.kill();
    time.after(outage(simulation), () => server.start());
  },
  /** A standby takes over. It has the store, and none of the builds' files. */
  failOver(simulation) {
    const { server, time, chance } = simulation;
    server.kill();
    server.files = new Set();
    time.after(chance.upTo(3000), () => server.start());
  },
  freezeServer: (simulation) => simulation.server.process.freeze(outage(simulation)),
  failCommits(simulation) {
    simulation.disk.faultiness = 30;
    simulation.time.after(outage(simulation), () => (simulation.disk.faultiness = 0));
  },
  fillServerDisk(simulation) {
    simulation.disk.isFull = true;
    simulation.time.after(outage(simulation), () => (simulation.disk.isFull = false));
  },
  fillCellDisk(simulation) {
    const machine = anyMachine(simulation);
    machine.setFull(true);
    simulation.time.after(5 * outage(simulation), () => machine.setFull(false));
  },
  jumpClock({ server, chance, checks }) {
    checks.certificates.clockJumped();
    server.wallClock.offsetMs += chance.upTo(120_000) - 60_000;
  },
  wrongClock(simulation) {
    const { server, chance, checks, time } = simulation;
    const byMs = chance.among([1, 1, -1, 40]) * 86_400_000;
    const jump = (ms) => {
      server.wallClock.offsetMs += ms;
      checks.clockWasWrong();
    };
    jump(byMs);
    time.after(outage(simulation), () => jump(-byMs));
  },
  killCell(simulation) {
    const machine = anyMachine(simulation);
    machine.killCell();
    simulation.time.after(outage(simulation), () => machine.startCell());
  },
  powerOff(simulation) {
    const machine = anyMachine(simulation);
    machine.powerOff({ wiped: simulation.chance.percent(30) });
    simulation.time.after(outage(simulation), () => machine.startCell());
  },
  /** From the server only. Its workloads run on, and routers reach them. */
  partition(simulation) {
    const machine = anyMachine(simulation);
    machine.isCut = true;
    simulation.time.after(outage(simulation), () => (machine.isCut = false));
  },
  killRouter(simulation) {
    const router = simulation.chance.among(simulation.routers);
    router.kill();
    simulation.time.after(outage(simulation), () => router.start());
  },
  cutOffRouter(simulation) {
    const router = simulation.chance.among(simulation.routers);
    router.isCut = true;
    simulation.time.after(outage(simulation), () => (router.isCut = false));
  },
  breakCa(simulation) {
    simulation.ca.faultiness = 30;
    simulation.time.after(outage(simulation), () => (simulation.ca.faultiness = 0));
  },
  crashWorkload(simulation) {
    simulation.chance.among(anyMachine(simulation).live)?.end({ failed: true, reason: 'killed' });
  },
};
