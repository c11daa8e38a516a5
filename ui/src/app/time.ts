import type { Run } from "../data/types";

const FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function formatTime(microseconds: number): string {
  return FORMAT.format(microseconds / 1000);
}

/** Empty unless both the start and the end of the run are known. */
export function durationOf({ started, ended }: Run): string {
  if (started === null || ended === null || ended <= started) return "";
  const seconds = (ended - started) / 1e6;
  if (seconds < 1) return `${Math.max(Math.round(seconds * 1000), 1)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** As a `datetime-local` input takes it. */
export function toLocalInput(microseconds: number): string {
  const date = new Date(microseconds / 1000);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
