import type { ComponentChildren } from "preact";

interface Props {
  class: string;
  label: string;
  hint?: string;
  /** Columns and other cards are reached with the arrow keys, which keeps the way to the panel short. */
  tabStop: boolean;
  transform?: string;
  onPress: () => void;
  onDoublePress?: () => void;
  children: ComponentChildren;
}

export function classes(...names: (string | false | null | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}

/** A button within the SVG. */
export function Pressable({ label, hint, tabStop, onPress, onDoublePress, children, ...rest }: Props) {
  return (
    // biome-ignore lint/a11y/useSemanticElements: SVG has no button element
    <g
      {...rest}
      role="button"
      tabindex={tabStop ? 0 : -1}
      aria-label={label}
      onClick={(event) => {
        event.stopPropagation();
        onPress();
      }}
      onDblClick={onDoublePress}
      onKeyDown={(event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        onPress();
      }}
    >
      <title>{hint ?? label}</title>
      {children}
    </g>
  );
}
