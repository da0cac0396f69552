import { Crosshair } from 'lucide-react';
import type { Direction } from '@/api/generated';
import QuickSearch, { type Kind } from '@/app/QuickSearch';
import { oneOf, setFilter, useParams } from '@/lib/url';
import { Opener } from '@/ui/Dialog';
import { Filter, Segments } from '@/ui/Form';

const DEPTHS = ['1', '2', '3', '4', '6', '10'];
const DIRECTIONS: Direction[] = ['UPSTREAM', 'BOTH', 'DOWNSTREAM'];

export const DepthFilter = () => <Filter label="Depth" param="depth" options={DEPTHS} name={(depth) => `Depth ${depth}`} />;

/** Which way, and how far, a graph reaches from its centre. */
export function useReach() {
  const { direction, depth } = useParams();
  return { direction: oneOf(direction, DIRECTIONS) ?? 'BOTH', depth: Number(oneOf(depth, DEPTHS)) || undefined };
}

export function ReachFilters() {
  return (
    <>
      <Segments label="Direction" options={DIRECTIONS} value={useReach().direction} onChange={(direction) => setFilter({ direction })} />
      <DepthFilter />
    </>
  );
}

export function CentrePicker({ label, only, onPick }: { label: string; only?: Kind; onPick: (kind: Kind, name: string) => void }) {
  return (
    <Opener label={label} icon={Crosshair}>
      {(close) => <QuickSearch onClose={close} only={only} onPick={onPick} />}
    </Opener>
  );
}
