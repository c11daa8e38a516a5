import { render } from "preact";
import { App } from "./app/App";
import { followTheme } from "./app/theme";
import { type SavedData, saved } from "./data/saved";
import { served } from "./data/served";

const data: SavedData | null = JSON.parse(document.getElementById("data")?.textContent ?? "null");
const root = document.getElementById("app");

followTheme();
if (root) render(<App source={data ? saved(data) : served} />, root);
