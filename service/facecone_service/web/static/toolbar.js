import { session } from "./api.js";
import { createButton } from "./components.js";
import { h } from "./dom.js";
import { buildPageUrl, navigate } from "./navigation.js";

/** Return the drop-down list that selects one of `galleries`. */
export function createGallerySelect(galleries) {
  const onchange = ({ target }) => {
    localStorage.gallery = target.value;
    navigate(buildPageUrl(location.pathname, { gallery: target.value }));
  };
  return h(
    "select",
    { "aria-label": "Gallery", onchange },
    !session.gallery && h("option", { selected: true, disabled: true }, "Choose…"),
    galleries.map(({ name }) => h("option", { selected: name === session.gallery?.name }, name)),
  );
}

/** Return the button that switches between the light and dark themes. */
export function createThemeToggle() {
  const toggleTheme = () => {
    const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    localStorage.theme = (localStorage.theme ?? systemTheme) === "dark" ? "light" : "dark";
    applyTheme();
  };
  return createButton("", toggleTheme, "ghost.theme-toggle", {
    "aria-label": "Switch between light and dark",
  });
}

/** Apply the stored theme, or the system's if none is stored. */
export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.theme ?? "";
}
