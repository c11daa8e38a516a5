import type { RefObject } from "preact";
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { About, Source } from "../data/types";
import type { Rig } from "../graph/camera";
import { type Change, focusing, fromLink, toLink, type View } from "../view/state";

const POLL_MS = 2000;
const PLACE = ["page", "group", "focus", "select", "column", "job", "at"] as const;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

interface Loaded<T> {
  /** The last that arrived, while the next is loading. */
  value?: T;
  error?: string;
  isLoading: boolean;
}

/** Loads again whenever `load` changes. An answer that has been overtaken is dropped. */
export function useLoaded<T>(load: () => Promise<T>): Loaded<T> {
  const [state, setState] = useState<{ value?: T; error?: string; of?: unknown }>({});
  useLayoutEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setState({ value, of: load }),
      (error) => isWanted && setState(({ value }) => ({ value, error: messageOf(error), of: load })),
    );
    return () => {
      isWanted = false;
    };
  }, [load]);
  return { ...state, isLoading: state.of !== load };
}

/** The result is a new object only when the history has changed, or is back after an error. */
export function useAbout(source: Source): { about?: About; error?: string } {
  const [state, setState] = useState<{ about?: About; error?: string }>({});
  useEffect(() => {
    let timer: number | undefined;
    async function poll(isFirst = false) {
      if (isFirst || !document.hidden) {
        await source.about().then(
          (about) =>
            setState((last) => (last.about?.revision === about.revision && !last.error ? last : { about })),
          (error) => setState(({ about }) => ({ about, error: messageOf(error) })),
        );
      }
      if (source.isLive) timer = setTimeout(poll, POLL_MS);
    }
    poll(true);
    return () => clearTimeout(timer);
  }, [source]);
  return state;
}

/** The view, kept in step with the address bar. Back and Forward step through what was opened or selected. */
export function useLinkedView(source: Source, rig: RefObject<Rig | null>) {
  const [opening] = useState(() => {
    const link = fromLink(location.hash);
    const start = location.hash.length > 1 ? null : source.start;
    return start?.id ? { ...link, view: { ...link.view, ...focusing(start.id, start.column) } } : link;
  });
  const [view, setView] = useState<View>(opening.view);
  const latest = useRef(view);
  const linked = useRef(opening.camera);

  const writeLink = useCallback(
    (method: "pushState" | "replaceState" = "replaceState") => {
      const camera = method === "replaceState" && rig.current?.isMoved ? rig.current.camera : null;
      // A notebook's frame has no address of its own, and browsers limit how often one may be set.
      try {
        history[method](null, "", toLink(latest.current, linked.current ?? camera));
      } catch {}
    },
    [rig],
  );

  const change: Change = useCallback(
    (changed, replaces = false) => {
      const isNewPlace =
        !replaces && PLACE.some((key) => key in changed && changed[key] !== latest.current[key]);
      latest.current = { ...latest.current, ...changed };
      setView(latest.current);
      writeLink(isNewPlace ? "pushState" : "replaceState");
    },
    [writeLink],
  );

  useEffect(() => {
    const follow = () => {
      const link = fromLink(location.hash);
      linked.current = link.camera;
      latest.current = link.view;
      setView(link.view);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  return { view, change, linked, writeLink };
}
