const FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function formatTime(microseconds: number): string {
  return FORMAT.format(microseconds / 1000);
}

export function formatDuration(microseconds: number): string {
  const seconds = microseconds / 1e6;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

/** As a `datetime-local` input takes it. */
export function toLocalInput(microseconds: number): string {
  const date = new Date(microseconds / 1000);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
