import { ofKind } from '@/api/feed';

export const SETTINGS = { refreshOn: ofKind('SETTING_CHANGE'), keepPrevious: true };

/** Slots follow the tasks, and a runner falls silent with no event. */
export const CAPACITY = { refreshOn: ofKind('SETTING_CHANGE', 'TASK_STATE'), every: 10_000 };
