import { useVirtualizer } from '@tanstack/react-virtual';
import { useState } from 'react';

/** A long list of rows of one height, of which only those in sight are drawn. `head` is the height of a sticky heading above them. */
export function useRows(count: number, height: number, head = 0) {
  const [scroller, attach] = useState<HTMLElement | null>(null);
  const list = useVirtualizer({
    count,
    getScrollElement: () => scroller,
    estimateSize: () => height,
    overscan: 6,
    paddingStart: head,
    scrollPaddingStart: head,
  });
  return { scroller, attach, list, items: list.getVirtualItems(), total: list.getTotalSize() };
}
