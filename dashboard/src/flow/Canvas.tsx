import {
  Background,
  ControlButton,
  Controls,
  Panel,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useStore,
  ViewportPortal,
  type Node,
  type NodeProps,
} from '@xyflow/react';
import '@xyflow/react/dist/base.css';
import { Maximize } from 'lucide-react';
import { createContext, memo, use, useEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { plural } from '@/lib/words';
import { curve, middle, overlap, type Box, type Layout } from './geometry';
import { Minimap } from './Minimap';
import { areaOf, centredOn, coarsely, leastZoom, overview, sightOf } from './sight';

export interface CanvasProps {
  label: string;
  /** A node's content. While a new shape is being laid out, it is also asked for the nodes of the last. */
  draw: (id: string) => ReactNode;
  /** How to get a smaller graph. */
  tooLarge: string;
  /** The node to bring into sight, whose edges stand out. */
  focus?: string;
  /** Shows the minimap even while the whole graph is in sight. */
  mapped?: boolean;
  /** Is told which nodes are drawn: in a large graph, only those in sight. */
  onSight?: (ids: string[]) => void;
}

/** A graph opens whole only at this zoom or more. */
const LEAST_READABLE = 0.45;

const Draw = createContext<CanvasProps['draw']>(() => null);

function Content({ id }: NodeProps) {
  return use(Draw)(id);
}

const nodeTypes = { box: Content };
const NO_DATA = {};

// React Flow's own edges cost several components each, and need both their nodes in the page.
const Edge = memo(function Edge({ edge, down, lit }: { edge: Layout['edges'][number]; down: boolean; lit: boolean }) {
  return (
    <>
      <path className={`edge ${edge.kind ?? ''}`} d={curve(edge.points, down)} data-lit={lit} markerEnd="url(#arrow)" />
      {edge.label && <text {...edge.labelAt}>{edge.label}</text>}
    </>
  );
});

/** Keeps the middle of the view in the middle when a panel opens or closes beside it, and one node in sight. */
function useFollowing(node: Box | undefined) {
  const width = useStore((state) => state.width);
  const height = useStore((state) => state.height);
  const { getViewport, setViewport } = useReactFlow();
  const last = useRef({ width, height });
  useEffect(() => {
    const [before, size] = [last.current, { width, height }];
    last.current = size;
    if (!before.width) return;
    const { zoom, ...origin } = getViewport();
    const kept = centredOn(middle(areaOf({ zoom, ...origin }, before)), size, zoom);
    const hidden = node && !overlap({ ...middle(node), width: 0, height: 0 }, areaOf(kept, size));
    void setViewport(hidden ? centredOn(middle(node), size, zoom) : kept);
  }, [node, width, height, getViewport, setViewport]);
}

function Picture({
  layout,
  frame,
  label,
  tooLarge,
  focus,
  mapped,
  onSight,
}: Omit<CanvasProps, 'draw'> & { layout: Layout; frame: HTMLElement }) {
  const { setViewport } = useReactFlow();
  const [opening] = useState(() => overview(layout, frame.getBoundingClientRect(), LEAST_READABLE, focus));
  const [pointed, setPointed] = useState<string>();
  const area = useStore(
    ({ panZoom, transform: [x, y, zoom], width, height }) =>
      coarsely(panZoom && width ? areaOf({ x, y, zoom }, { width, height }) : areaOf(opening, frame.getBoundingClientRect())),
    (a, b) => JSON.stringify(a) === JSON.stringify(b),
  );
  const sight = useMemo(() => sightOf(layout), [layout]);
  const seen = useMemo(() => sight(area), [sight, area]);
  const nodes = useMemo(
    () =>
      seen.nodes.map(({ id, x, y, width, height, frame: isFrame }): Node => ({
        id,
        type: 'box',
        position: { x, y },
        width,
        height,
        data: NO_DATA,
        className: isFrame ? 'frame' : 'box',
      })),
    [seen],
  );
  useEffect(() => onSight?.(seen.nodes.map(({ id }) => id)), [seen, onSight]);
  useFollowing(useMemo(() => layout.nodes.find(({ id }) => id === focus), [layout, focus]));
  const order = useMemo(() => new Map(layout.edges.map((edge, index) => [edge, index])), [layout]);
  const lit = pointed ?? focus;
  return (
    <ReactFlow
      aria-label={label}
      nodes={nodes}
      nodeTypes={nodeTypes}
      defaultViewport={opening}
      minZoom={leastZoom(layout)}
      maxZoom={1.6}
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      elementsSelectable={false}
      zoomOnDoubleClick={false}
      onNodeMouseEnter={(_, { id }) => setPointed(id)}
      onNodeMouseLeave={() => setPointed(undefined)}
    >
      <ViewportPortal>
        <svg className="edges" aria-hidden>
          <marker id="arrow" viewBox="-6 -4 7 8" markerWidth={7} markerHeight={8} markerUnits="userSpaceOnUse" orient="auto">
            <path d="M-6 -3.5L1 0L-6 3.5z" />
          </marker>
          {seen.edges.map((edge) => (
            <Edge key={order.get(edge)} edge={edge} down={layout.down} lit={edge.from === lit || edge.to === lit} />
          ))}
        </svg>
      </ViewportPortal>
      {(seen.nodes.length < layout.nodes.length || seen.edges.length < layout.edges.length) && (
        <Panel position="top-center" className="small quiet">
          This is part of a graph of {plural(layout.nodes.length, 'node')} and {plural(layout.edges.length, 'edge')}: drag to see more.{' '}
          {tooLarge}
        </Panel>
      )}
      <Minimap layout={layout} always={mapped} />
      <Background gap={20} />
      <Controls showInteractive={false} showFitView={false}>
        <ControlButton
          aria-label="Fit the graph"
          title="Fit the graph"
          onClick={() => void setViewport(overview(layout, frame.getBoundingClientRect(), leastZoom(layout), focus))}
        >
          <Maximize />
        </ControlButton>
      </Controls>
    </ReactFlow>
  );
}

/** A graph that has been laid out, to pan and zoom. */
export function Canvas({ draw, ...picture }: CanvasProps & { layout: Layout }) {
  const [frame, attach] = useState<HTMLElement | null>(null);
  return (
    <div className="canvas" ref={attach}>
      <Draw value={draw}>
        <ReactFlowProvider>{frame && <Picture frame={frame} {...picture} />}</ReactFlowProvider>
      </Draw>
    </div>
  );
}
