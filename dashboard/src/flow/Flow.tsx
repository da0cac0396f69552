import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import { number } from '@/lib/words';
import { Empty, Loaded } from '@/ui/Loaded';
import { Canvas, type CanvasProps } from './Canvas';
import type { Layout, Shape } from './geometry';
import './flow.css';

/** Past these a graph takes seconds to lay out. */
const LIMITS = { nodes: 30_000, edges: 100_000 };

function layOutInWorker(shape: Shape, signal: AbortSignal) {
  const worker = new Worker(new URL('./layout.worker.ts', import.meta.url), { type: 'module' });
  return new Promise<Layout>((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason));
    worker.addEventListener('message', ({ data }) => resolve(data));
    worker.addEventListener('error', ({ message }) => reject(new Error(`The graph could not be laid out: ${message ?? 'no worker'}`)));
    worker.postMessage(shape);
  }).finally(() => worker.terminate());
}

export function Flow({ shape, ...canvas }: CanvasProps & { shape: Shape }) {
  const excess = (['nodes', 'edges'] as const).find((part) => shape[part].length > LIMITS[part]);
  const key = useMemo(() => JSON.stringify(shape), [shape]);
  const query = useQuery({
    queryKey: ['layout', key],
    queryKeyHashFn: () => key,
    queryFn: async ({ signal }) => ({ key, layout: await layOutInWorker(shape, signal) }),
    enabled: !excess,
    staleTime: Infinity,
    structuralSharing: false,
    placeholderData: keepPreviousData,
  });
  if (excess) return <Empty title={`${number(shape[excess].length)} ${excess} are too many to draw`}>{canvas.tooLarge}</Empty>;
  return (
    <div className="flow">
      <Loaded query={query}>{(laid) => <Canvas key={laid.key} layout={laid.layout} {...canvas} />}</Loaded>
    </div>
  );
}
