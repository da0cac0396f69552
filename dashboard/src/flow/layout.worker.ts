import type { Shape } from './geometry';
import { layOut } from './layout';

addEventListener('message', ({ data }: MessageEvent<Shape>) => postMessage(layOut(data)));
