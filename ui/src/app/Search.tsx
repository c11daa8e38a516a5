import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import type { Store } from "../data/store";
import type { Hit } from "../data/types";
import { Icon } from "../graph/Icon";
import { useLoaded } from "./hooks";

const PAUSE_MS = 90;

function Marked({ name, typed }: { name: string; typed: string }) {
  const lowered = name.toLowerCase();
  const text = lowered.includes(typed) ? typed : typed.slice(typed.lastIndexOf(".") + 1);
  const start = lowered.indexOf(text);
  if (start < 0) return <>{name}</>;
  return (
    <>
      {name.slice(0, start)}
      <mark>{name.slice(start, start + text.length)}</mark>
      {name.slice(start + text.length)}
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
  const typed = text.trim().toLowerCase();
  const found = useLoaded(
    useCallback(async () => {
      if (store.source.isLive) await new Promise((resume) => setTimeout(resume, PAUSE_MS));
      const isOvertaken = input.current?.value.trim().toLowerCase() !== typed;
      return typed && !isOvertaken ? store.source.search(store.at, typed) : [];
    }, [store, typed]),
  );
  const hits = found.value ?? [];

  function choose(hit: Hit | undefined) {
    setChosen(false);
    if (!hit) return;
    setText("");
    input.current?.blur();
    onChoose(hit);
  }

  useEffect(() => {
    if (isChosen && !found.isLoading) choose(hits[active]);
    document.getElementById(`hit-${active}`)?.scrollIntoView({ block: "nearest" });
  });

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
        placeholder="Search tables, files and columns"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setActive(0);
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
              key={hit.id + hit.column?.id}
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
              <Icon name={hit.column ? "column" : hit.kind} />
              <span class="name">
                <Marked name={hit.column?.name ?? hit.label} typed={typed} />
              </span>
              <span class="quiet">{hit.column ? hit.label : hit.within}</span>
            </div>
          ))}
          {!hits.length && <p class="quiet">{found.error ?? "Nothing has that in its name."}</p>}
        </div>
      )}
    </div>
  );
}
