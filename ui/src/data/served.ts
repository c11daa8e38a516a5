import type { Details, Moment, Source } from "./types";

const IDS_PER_REQUEST = 100;

async function get<T>(route: string, at: Moment = null, parameters: Record<string, string> = {}): Promise<T> {
  const query = new URLSearchParams(at === null ? parameters : { ...parameters, at: String(at) });
  // The page may be mounted anywhere, with or without a final slash.
  const base = location.origin + location.pathname.replace(/\/?$/, "/");
  const response = await fetch(`${base}data/${route}?${query}`).catch(() => {
    throw new Error("The server does not answer.");
  });
  const body = await response.json().catch(() => null);
  if (!response.ok || body === null)
    throw new Error(body?.error ?? `The server answered ${response.status}.`);
  return body;
}

export const served: Source = {
  isLive: true,
  start: null,
  about: () => get("about"),
  timeline: () => get("timeline"),
  listing: (at) => get("listing", at),
  columnNames: (at) => get("columns", at),
  runs: (at, job) => get("runs", at, { job }),
  impact: (id, column = "", field = "") => get("impact", null, { id, column, field }),
  async details(at, ids) {
    const requests = [];
    for (let from = 0; from < ids.length; from += IDS_PER_REQUEST) {
      requests.push(get<Details[]>("details", at, { ids: ids.slice(from, from + IDS_PER_REQUEST).join() }));
    }
    return (await Promise.all(requests)).flat();
  },
};
