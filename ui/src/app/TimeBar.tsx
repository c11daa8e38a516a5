import { useCallback, useState } from "preact/hooks";
import type { Moment } from "../data/types";
import { counted } from "../graph/text";
import type { SceneProps } from "../panel/parts";
import { Edits } from "../parts/Edits";
import { useLoaded } from "./hooks";
import { IconButton } from "./Toolbar";
import { formatTime, toLocalInput } from "./time";

/** Steps through the moments at which the lineage changed, and says what changed at each. */
export function TimeBar({ at, ...props }: SceneProps & { at: Moment }) {
  const { scene, change } = props;
  const { about } = scene;
  const { source } = scene.store;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new `about` means that the history has changed
  const { value, error } = useLoaded(useCallback(() => source.timeline(), [source, about]));
  const [openedAt] = useState(Date.now() * 1000);
  if (!value) return error ? <p class="timebar quiet">{error}</p> : null;
  const { steps, earlier } = value;
  const last = steps.length - 1;
  const position = at === null ? last : steps.findLastIndex((step) => step.at <= at);
  const step = steps[position];
  // One visit to the past is one step for the Back button.
  const go = (index: number) => change({ at: index < last ? (steps[index]?.at ?? null) : null }, at !== null);
  const leftOut = source.isLive
    ? `${counted(earlier, "earlier step")} can be reached by time.`
    : `This page leaves out ${counted(earlier, "earlier step")}; lineage-db ui has them.`;
  return (
    <section class="timebar" aria-label="History">
      <div class="controls">
        <IconButton icon="left" label="Step back" isOff={position <= 0} onClick={() => go(position - 1)} />
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={at === null ? "Latest" : formatTime(at)}
          disabled={last < 1}
          max={Math.max(last, 0)}
          value={Math.max(position, 0)}
          onInput={(event) => go(event.currentTarget.valueAsNumber)}
        />
        <IconButton icon="right" label="Step forward" isOff={at === null} onClick={() => go(position + 1)} />
        {source.isLive && (
          <input
            type="datetime-local"
            aria-label="As of"
            step={1}
            value={toLocalInput(at ?? openedAt)}
            onChange={(event) => {
              const time = new Date(event.currentTarget.value).getTime();
              if (time >= 0) change({ at: time * 1000 }, at !== null);
            }}
          />
        )}
        <button type="button" class="outlined" disabled={at === null} onClick={() => change({ at: null })}>
          Latest
        </button>
      </div>
      <p class="quiet">
        {step ? (
          <strong>
            Step {earlier + position + 1} of {earlier + steps.length}, {formatTime(step.at)}.{" "}
          </strong>
        ) : (
          `${steps.length ? "This is before the first step shown" : "No change is recorded"}. `
        )}
        {earlier > 0 && `${leftOut} `}
        {at !== null && "Gaps, tags and descriptions are today's."}
      </p>
      <div class="step">{step && <Edits key={step.at} {...props} edits={step.edits} />}</div>
    </section>
  );
}
