import type { SentencePartFragment } from '@/api/generated';
import { formatDagTime } from './time';

/** A time in RFC 3339 that stands as a word, or a run's name that is made from one. Within a URI or a quotation it must stay as it is. */
const STAMP = /(?<![^\s(])(?:(run )?([a-z]+)__)?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))(?:__\d+)?(?=[.,:;)]*(?:\s|$))/g;

/** Stored text, such as an error, with its times and the names of runs written as the rest of the page writes them. */
export const inWords = (text: string, zone: string, dagZone = zone) =>
  text.replaceAll(STAMP, (whole, _run, kind: string | undefined, time: string) => {
    if (Number.isNaN(Date.parse(time))) return whole;
    const shown = formatDagTime(time, dagZone, zone);
    return kind ? `the ${shown} ${kind} run` : shown;
  });

/** One of the server's explanations, with its times written as the rest of the page writes them. */
export const formatSentence = (parts: readonly SentencePartFragment[], zone: string, dagZone = zone) =>
  parts.map(({ text, time }) => (time ? formatDagTime(time, dagZone, zone) : inWords(text, zone, dagZone))).join('');
