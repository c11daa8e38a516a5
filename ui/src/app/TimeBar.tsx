import { useCallback, useState } from "preact/hooks";
import type { Store } from "../data/store";
import type { Change } from "../view/state";
import { useLoaded } from "./hooks";
import { formatTime, toLocalInput } from "./time";

/** The slider steps through the moments at which the lineage changed. */
export function TimeBar({ store, change }: { store: Store; change: Change }) {
  const { source, at } = store;
  const moments = useLoaded(useCallback(() => store.source.moments(), [store])).value;
  const [openedAt] = useState(Date.now() * 1000);
  if (!moments) return null;
  const position = at === null ? moments.length : moments.findLastIndex((moment) => moment <= at);
  return (
    <div class="timebar floating">
      {moments.length ? (
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={at === null ? "Latest" : formatTime(at)}
          max={moments.length}
          value={Math.max(position, 0)}
          onInput={(event) => change({ at: moments[event.currentTarget.valueAsNumber] ?? null })}
        />
      ) : (
        <span class="quiet">
          {source.isLive ? "No earlier changes" : "This page holds no earlier moments"}
        </span>
      )}
      {source.isLive && (
        <input
          type="datetime-local"
          aria-label="As of"
          step={1}
          value={toLocalInput(at ?? openedAt)}
          onChange={(event) => {
            const time = new Date(event.currentTarget.value).getTime();
            if (time >= 0) change({ at: time * 1000 });
          }}
        />
      )}
      <button type="button" class="outlined" disabled={at === null} onClick={() => change({ at: null })}>
        Latest
      </button>
    </div>
  );
}
