import { Panel, useReactFlow, useStore } from '@xyflow/react';
import { useMemo, type PointerEvent } from 'react';
import { hull, type Layout } from './geometry';
import { areaOf, centredOn } from './sight';

/** The whole graph, small, with the part that is in sight. React Flow's own knows only the nodes that are drawn. */
export function Minimap({ layout, always }: { layout: Layout; always?: boolean }) {
  const { setViewport } = useReactFlow();
  const [x, y, zoom] = useStore((state) => state.transform);
  const size = { width: useStore((state) => state.width), height: useStore((state) => state.height) };
  const { whole, boxes } = useMemo(
    () => ({
      whole: hull(layout.nodes),
      boxes: layout.nodes
        .map((node) => (node.frame ? '' : `M${node.x | 0} ${node.y | 0}h${node.width}v${node.height}h${-node.width}z`))
        .join(''),
    }),
    [layout],
  );
  const seen = areaOf({ x, y, zoom }, size);
  const both = hull([whole, seen]);
  if (!size.width || (!always && both.width <= seen.width + 1 && both.height <= seen.height + 1)) return null;
  const goTo = ({ buttons, clientX, clientY, currentTarget }: PointerEvent<SVGSVGElement>) => {
    if (buttons)
      void setViewport(centredOn(new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM()?.inverse()), size, zoom));
  };
  return (
    <Panel position="bottom-right" className="minimap">
      <svg
        role="img"
        aria-label="Map of the whole graph"
        viewBox={`${whole.x} ${whole.y} ${whole.width} ${whole.height}`}
        onPointerDown={goTo}
        onPointerMove={goTo}
      >
        <path d={boxes} />
        <rect {...seen} />
      </svg>
    </Panel>
  );
}
