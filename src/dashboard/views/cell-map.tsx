import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { cellStateOf } from '../../api/cell-state.js';
import type { CellTile } from '../../api/overview.js';
import { counted, subjectName } from '../format.js';
import { linkTo } from '../navigation.js';
import { Badge, toneOf } from '../parts/basics.js';
import { Empty, Panel } from '../parts/layout.js';
import { Bar } from '../parts/meter.js';
import { useLive } from '../server/use-live.js';

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

const stateOfCell = (cell: CellTile): string => cellStateOf(cell, cell.containers);

export const NO_CELLS = (
  <Empty title="No cells have joined">
    <code>skep token create</code> prints the command that adds a machine.
  </Empty>
);

function Card({ cell }: { cell: CellTile }): JSX.Element {
  const { id, percentFull, containers, work = [] } = cell;
  const state = stateOfCell(cell);
  const others = containers - work.reduce((sum, { count }) => sum + count, 0);
  return (
    <a class={`cell-card ${state === 'ready' ? '' : `marked ${toneOf(state)}`}`} href={linkTo(['cells', id])}>
      <p>
        <strong>{id}</strong>
        {state === 'ready' ? <span class="muted">{percentFull}% full</span> : <Badge state={state} />}
      </p>
      <Bar of={100} parts={[[percentFull >= 90 ? 'warn' : 'busy', Math.min(100, percentFull)]]} />
      <span class="chips">
        {work.map(({ name, count }) => (
          <span key={name} class="chip">
            {name}
            {count > 1 && <span class="muted"> ×{count}</span>}
          </span>
        ))}
        {others > 0 && <span class="muted small">+{others} more</span>}
        {containers === 0 && <span class="muted small">runs nothing</span>}
      </span>
    </a>
  );
}

/** One stop for the Tab key; the arrow keys move within it. */
function Squares({ cells, onPoint }: { cells: readonly CellTile[]; onPoint: (id: string) => void }): JSX.Element {
  function move(event: KeyboardEvent): void {
    const [step, from] = [STEPS[event.key], event.target as Element];
    if (!step) return;
    event.preventDefault();
    ((step > 0 ? from.nextElementSibling : from.previousElementSibling) as HTMLElement | null)?.focus();
  }
  return (
    <div class="squares" onKeyDown={move}>
      {cells.map((cell, at) => {
        const state = stateOfCell(cell);
        return (
          <a
            key={cell.id}
            class={
              state === 'ready' ? `fill-${Math.min(4, Math.floor(cell.percentFull / 20))}` : `marked ${toneOf(state)}`
            }
            href={linkTo(['cells', cell.id])}
            tabIndex={at === 0 ? 0 : -1}
            aria-label={`${cell.id}, ${state}, ${cell.percentFull}% full`}
            onPointerEnter={() => onPoint(cell.id)}
            onFocus={() => onPoint(cell.id)}
          />
        );
      })}
    </div>
  );
}

function Pointed({ cell }: { cell: CellTile | undefined }): JSX.Element {
  const { data } = useLive('getCellView', cell && { cell: cell.id, limit: 50 }, 5000);
  const names = data?.cell.id === cell?.id ? new Set(data?.work.items.map(subjectName)) : [];
  if (!cell) return <p class="pointed muted">Point at a cell to see what runs there.</p>;
  return (
    <p class="pointed">
      <strong>{cell.id}</strong> <Badge state={stateOfCell(cell)} /> {cell.percentFull}% full,{' '}
      {counted(cell.containers, 'container')} <span class="muted">{[...names].join(', ')}</span>
    </p>
  );
}

function Legend(): JSX.Element {
  return (
    <span class="legend muted small" aria-hidden="true">
      empty{' '}
      {[0, 1, 2, 3, 4].map((step) => (
        <i key={step} class={`fill-${step}`} />
      ))}{' '}
      full <i class="marked warn" /> away or draining <i class="marked bad" /> lost
    </span>
  );
}

export function CellMap({ cells }: { cells: readonly CellTile[] }): JSX.Element {
  const [pointed, setPointed] = useState<string>();
  const zones = [...new Set(cells.map(({ zone }) => zone))].sort();
  const isLarge = cells.length > 0 && !cells[0]!.work;
  return (
    <Panel title="Cells" controls={isLarge && <Legend />}>
      {cells.length === 0 && NO_CELLS}
      {zones.map((zone) => {
        const members = cells.filter((cell) => cell.zone === zone);
        return (
          <div key={zone} class="zone">
            {(zone || zones.length > 1) && (
              <h3>
                {zone || 'No zone'} <span class="muted">{counted(members.length, 'cell')}</span>
              </h3>
            )}
            {isLarge ? (
              <Squares cells={members} onPoint={setPointed} />
            ) : (
              <div class="cell-cards">
                {members.map((cell) => (
                  <Card key={cell.id} cell={cell} />
                ))}
              </div>
            )}
          </div>
        );
      })}
      {isLarge && <Pointed cell={cells.find(({ id }) => id === pointed)} />}
    </Panel>
  );
}
