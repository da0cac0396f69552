import type { SentencePartFragment } from '@/api/generated';
import { formatTime } from './time';

/** One of the server's explanations, with its times written as the rest of the page writes them. */
export const formatSentence = (parts: readonly SentencePartFragment[], zone: string) =>
  parts.map(({ text, time }) => (time ? formatTime(time, zone) : text)).join('');
