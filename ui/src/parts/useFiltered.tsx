import { useState } from "preact/hooks";
import { fold } from "../data/search";

/** A list with a filter box once it is long, and with `page` rows at a time. */
export function useFiltered<T>(all: T[], textOf: (row: T) => string, of: string, page: number) {
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(page);
  const wanted = fold(filter.trim());
  const matching = wanted ? all.filter((row) => fold(textOf(row)).includes(wanted)) : all;
  // A button that hides a row or two saves no room.
  const rows = matching.length <= limit + 2 ? matching : matching.slice(0, limit);
  const next = Math.min(matching.length - rows.length, 200);
  const box = all.length > 12 && (
    <input
      type="search"
      aria-label={`Filter ${of}`}
      placeholder={`Filter ${of}`}
      value={filter}
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  const more = next > 0 && (
    <button type="button" class="more" onClick={() => setLimit(limit + next)}>
      {rows.length + next < matching.length
        ? `Show ${next} more of ${matching.length}`
        : `Show all ${matching.length}`}
    </button>
  );
  return { rows, box, more };
}
