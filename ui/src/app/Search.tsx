import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { fold, type Hit, search } from "../data/search";
import type { Store } from "../data/store";
import { badgesOf, jobBadge, tagBadges } from "../graph/badges";
import { Icon } from "../graph/Icon";
import { Badges } from "../parts/text";
import { useLoaded } from "./hooks";

const PAGE = 30;

function Marked({ name, typed }: { name: string; typed: string }) {
  const letters = [...name];
  const folded = letters.map(fold);
  const whole = folded.join("");
  const text = whole.includes(typed) ? typed : typed.slice(typed.lastIndexOf(".") + 1);
  const found = whole.indexOf(text);
  if (found < 0) return <>{name}</>;
  // Folding may change the length of a letter.
  const letterAt = folded.flatMap((piece, index) => piece.split("").map(() => index));
  const [start, end = letters.length] = [letterAt[found], letterAt[found + text.length]];
  return (
    <>
      {letters.slice(0, start).join("")}
      <mark>{letters.slice(start, end).join("")}</mark>
      {letters.slice(end).join("")}
    </>
  );
}

function HitView({ hit, typed }: { hit: Hit; typed: string }) {
  const { icon, name, where, badges } = hit.job
    ? { icon: "job" as const, name: hit.job.name, where: hit.job.namespace, badges: [jobBadge(hit.job)] }
    : hit.column === undefined
      ? { icon: hit.entry.kind, name: hit.entry.label, where: hit.entry.within, badges: badgesOf(hit.entry) }
      : {
          icon: "column" as const,
          name: hit.column.name,
          where: hit.entry.title,
          badges: tagBadges(hit.entry, hit.column.name),
        };
  return (
    <>
      <Icon name={icon} />
      <span class="words">
        <span class="name">
          <Marked name={name} typed={typed} />
        </span>
        <Badges badges={badges} />
      </span>
      <span class="where quiet">{where}</span>
    </>
  );
}

export function Search({ store, onChoose }: { store: Store; onChoose: (hit: Hit) => void }) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const [isOpen, setOpen] = useState(false);
  /** Enter was pressed, perhaps before the answer to the last letter came. */
  const [isChosen, setChosen] = useState(false);
  const input = useRef<HTMLInputElement>(null);
  const [limit, setLimit] = useState(PAGE);
  const typed = fold(text.trim());
  const found = useLoaded(
    useCallback(async () => {
      return typed ? search(await store.directory(), await store.columnNames(), typed) : [];
    }, [store, typed]),
  );
  const all = found.value ?? [];
  const hits = all.slice(0, Math.max(limit, active + 2));

  function choose(hit: Hit | undefined) {
    setChosen(false);
    if (!hit) return;
    setText("");
    input.current?.blur();
    onChoose(hit);
  }

  useEffect(() => {
    if (isChosen && !found.isLoading) choose(hits[active]);
  });
  useEffect(() => {
    document.getElementById(`hit-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return;
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move && hits.length) setActive((active + move + hits.length) % hits.length);
    else if (event.key === "Enter") setChosen(true);
    else if (event.key === "Escape") input.current?.blur();
    else return;
    event.preventDefault();
  }

  const isListed = isOpen && !!typed && (hits.length > 0 || !found.isLoading);
  return (
    <div class="search">
      <Icon name="search" />
      <input
        ref={input}
        id="search"
        type="text"
        role="combobox"
        aria-label="Search"
        aria-expanded={isListed}
        aria-controls="hits"
        aria-activedescendant={isListed ? `hit-${active}` : undefined}
        placeholder="Search tables, columns and jobs"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setActive(0);
          setLimit(PAGE);
          setChosen(false);
        }}
        onFocus={() => setOpen(true)}
        onBlur={() => setOpen(false)}
        onKeyDown={onKeyDown}
      />
      <kbd>/</kbd>
      {isListed && (
        <div id="hits" class="hits floating" role="listbox" aria-busy={found.isLoading}>
          {hits.map((hit, index) => (
            <div
              key={index}
              id={`hit-${index}`}
              role="option"
              tabIndex={-1}
              aria-selected={index === active}
              onMouseMove={() => setActive(index)}
              onMouseDown={(event) => {
                event.preventDefault();
                choose(hit);
              }}
            >
              <HitView hit={hit} typed={typed} />
            </div>
          ))}
          {hits.length < all.length && (
            <p class="rest quiet">
              {hits.length} of {all.length.toLocaleString("en")} matches
              <button
                type="button"
                class="link"
                tabIndex={-1}
                onMouseDown={(event) => {
                  event.preventDefault();
                  setLimit(hits.length + 3 * PAGE);
                }}
              >
                Show more
              </button>
            </p>
          )}
          {!hits.length && <p class="quiet">{found.error ?? "Nothing has that in its name."}</p>}
        </div>
      )}
    </div>
  );
}
