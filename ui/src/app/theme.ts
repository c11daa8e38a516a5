const KEY = "lineage-db-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** A sandboxed frame has no storage. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function followTheme(): void {
  const apply = () => {
    root.dataset.theme = storage()?.getItem(KEY) ?? (system.matches ? "dark" : "light");
  };
  system.addEventListener("change", apply);
  apply();
}

/** A choice is kept only while it differs from the system's. */
export function switchTheme(): void {
  const isDark = root.dataset.theme !== "dark";
  root.dataset.theme = isDark ? "dark" : "light";
  if (isDark === system.matches) storage()?.removeItem(KEY);
  else storage()?.setItem(KEY, root.dataset.theme);
}
